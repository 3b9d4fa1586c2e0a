"""A simulated GPU. Its tensors compute on the CPU, but claim another device and mix with the CPU's only as CUDA's do.

They claim `meta`, the one other device that a torch without CUDA accepts. They cannot be sparse, so an
embedding's gradient is dense there.
"""

from contextlib import contextmanager

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

SECOND = torch.device("meta")
CPU = torch.device("cpu")
aten = torch.ops.aten
_TRANSFERS = (aten.copy_, aten._to_copy)
# The tensors of their second argument may stay on the CPU.
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_, aten._pack_padded_sequence)


class WrongDevice(RuntimeError):
    pass


class OnSecond(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        with torch.inference_mode(values.is_inference()):
            tensor = cls._make_wrapper_subclass(cls, values.shape, dtype=values.dtype, device=SECOND, **layout)
        tensor.host = values
        return tensor

    is_meta = False  # or torch would say that loading weights does nothing

    def tolist(self):
        return self.host.tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _check(operator, args, kwargs):
    """Refuse a tensor of the CPU's, unless it is a single number that is only read."""
    if operator.overloadpacket in _TRANSFERS:
        return
    if kwargs.get("generator"):
        raise WrongDevice(f"{operator} got the CPU's generator")
    checked = [args[0], *args[2:]] if operator.overloadpacket in _INDEXING else args
    on_cpu = [leaf for leaf in tree_leaves((checked, kwargs)) if isinstance(leaf, torch.Tensor) and leaf.is_cpu]
    for tensor in on_cpu:
        if tensor.dim() or (operator._schema.is_mutable and tensor is args[0]):
            raise WrongDevice(f"{operator} got a tensor of shape {list(tensor.shape)} on the CPU")


def _run(operator, args, kwargs):
    reads_second = any(isinstance(leaf, OnSecond) for leaf in tree_leaves((args, kwargs)))
    target = kwargs.get("device") or (SECOND if reads_second else CPU)
    if not reads_second and target != SECOND:
        return operator(*args, **kwargs)
    if torch.is_inference_mode_enabled():  # which skips the step that breaks an operator into its parts
        with _Operators():
            if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                return result
    _check(operator, args, kwargs)

    def on_host(leaf):
        if isinstance(leaf, torch.device):
            return CPU
        return leaf.host if isinstance(leaf, OnSecond) else leaf

    result = operator(*tree_map(on_host, args), **tree_map(on_host, kwargs))
    if target != SECOND or (operator.overloadpacket is aten.copy_ and args[0].is_cpu):
        return result
    if operator.overloadpacket is aten._pack_padded_sequence:
        return OnSecond(result[0]), result[1]  # the sizes of its batches are always on the CPU
    return return_and_correct_aliasing(operator, args, kwargs, tree_map_only(torch.Tensor, OnSecond, result))


class _Operators(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _as_index(index):
    if isinstance(index, tuple):
        return tuple(map(_as_index, index))
    return torch.as_tensor(index) if isinstance(index, list | np.ndarray) else index


class _Functions(TorchFunctionMode):
    """Does what never reaches an operator. Above all, torch would drop Python's numbers on their way to `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == SECOND:
            return function(*args, **kwargs | {"device": CPU}).to(SECOND)
        if function is torch.nn.functional.embedding:
            return function(*args, **kwargs | {"sparse": False})
        if not args or not isinstance(args[0], OnSecond):
            return function(*args, **kwargs)
        tensor, *rest = args
        if function is torch.Tensor.new_tensor:
            return torch.tensor(*rest, **{"dtype": tensor.dtype} | kwargs).to(SECOND)
        if function == torch.Tensor.data.__set__:
            tensor.host = rest[0].host
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            rest[0] = _as_index(rest[0])
        if function is torch.Tensor.__setitem__ and not torch.is_tensor(rest[1]):
            rest[1] = torch.tensor(rest[1], dtype=tensor.dtype).to(SECOND)
        return function(tensor, *rest, **kwargs)


@contextmanager
def second_device():
    with _Functions(), _Operators():
        yield SECOND
