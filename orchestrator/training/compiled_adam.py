"""Clipping and Adam in two compiled passes. A small model's step would otherwise be mostly torch's calls."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from torch import Tensor

from models.config import TrainSettings
from models.jit import Arrays, Buffer, kernel

_EPSILON = 1e-8
_BLOCK = 4096


class CompiledAdam:
    """Steps contiguous weights by dense gradients. `state_of` gives a weight's state, as `torch.optim.Adam` has it."""

    def __init__(self, settings: TrainSettings, state_of: Callable[[Tensor], Mapping[str, Tensor]]) -> None:
        self._settings = settings
        self._state_of = state_of
        # They are kept by address, so that a weight whose `data` is replaced is not stepped in its old memory.
        self._views: dict[int, tuple[int, Arrays]] = {}

    def _arrays(self, weight: Tensor) -> Arrays:
        address, arrays = self._views.get(id(weight), (0, ()))
        if address != weight.data_ptr():
            state = self._state_of(weight)
            tensors = (weight.detach(), state["exp_avg"], state["exp_avg_sq"], state["step"])
            arrays = tuple(tensor.view(-1).numpy() for tensor in tensors)
            self._views[id(weight)] = weight.data_ptr(), arrays
        return arrays

    def step(self, gradients: Mapping[Tensor, Tensor], rate: float) -> None:
        settings = self._settings
        slopes = [gradient.numpy().ravel() for gradient in gradients.values()]
        scale = 1.0
        if settings.clip_norm is not None:
            norm = math.sqrt(sum(map(_sum_of_squares, slopes)))
            scale = min(settings.clip_norm / (norm + 1e-6), 1.0)
        rule = np.array([rate, settings.beta1, settings.beta2, settings.weight_decay, scale])
        for weight, slope in zip(gradients, slopes, strict=True):
            _update(self._arrays(weight), slope, rule)


@kernel
def _sum_of_squares(values: Buffer) -> float:
    """Sum a block at a time, so that a long table loses no precision."""
    total = 0.0
    for first in range(0, len(values), _BLOCK):
        block = values[first : first + _BLOCK]
        subtotal = values.dtype.type(0)
        for at in range(len(block)):
            subtotal += block[at] * block[at]
        total += subtotal
    return total


@kernel
def _update(arrays: Arrays, gradient: Buffer, rule: Buffer) -> None:
    weight, mean, square, steps = arrays
    rate, beta1, beta2, decay, scale = rule
    real = weight.dtype.type
    steps[0] += 1
    corrected_rate = real(rate / (1 - beta1 ** steps[0]))
    root_scale = real((1 - beta2 ** steps[0]) ** -0.5)
    for at in range(len(weight)):
        slope = real(scale) * gradient[at] + real(decay) * weight[at]
        first = real(beta1) * mean[at] + real(1 - beta1) * slope
        second = real(beta2) * square[at] + real(1 - beta2) * slope * slope
        mean[at] = first
        square[at] = second
        weight[at] -= corrected_rate * first / (np.sqrt(second) * root_scale + real(_EPSILON))
