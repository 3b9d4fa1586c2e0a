"""Numba, which is optional: whatever it compiles also has a form in torch."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]
Arrays = tuple[Array, ...]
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


def compiles_for(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64) and has_numba()


def kernel(function: _Function) -> _Function:
    """Compiled at its first call, and kept on disk. It may call only kernels of its own file, or that goes stale."""
    import numba

    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder can be written to.
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def array_of(tensor: Tensor) -> Array:
    """Contiguous, since a kernel is compiled again for each other layout."""
    return tensor.detach().contiguous().numpy()
