"""Optional compilation with Numba. Whatever it compiles also has a form in torch."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Buffer = NDArray[Any]
Arrays = tuple[Buffer, ...]
_Function = TypeVar("_Function", bound=Callable[..., Any])
# Sums may be reordered, so that they use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


@cache
def has_numba() -> bool:
    try:
        import numba
    except ImportError:
        return False
    return not numba.config.DISABLE_JIT  # type: ignore[attr-defined, unused-ignore]


def compiles_for(tensor: "Tensor") -> bool:
    import torch  # scoring uses a kernel too, and never loads torch

    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64) and has_numba()


def kernel(function: _Function) -> _Function:
    """Compile a function with Numba at its first call, and cache it on disk.

    A kernel may call only kernels of the same file, or its cache goes stale.
    """
    import numba

    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder can be written to.
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def array_of(tensor: "Tensor") -> Buffer:
    """Return a tensor as a contiguous array, since Numba compiles a kernel again for each memory layout."""
    return tensor.detach().contiguous().numpy()
