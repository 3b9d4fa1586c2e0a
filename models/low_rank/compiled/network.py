"""Linear, GELU, RMSNorm and Linear: forwards and backwards, in single precision."""

import math
from typing import NamedTuple

import numpy as np

from models.jit import Buffer, kernel

_HALF = np.float32(0.5)
_ONE = np.float32(1)
_EPSILON = np.finfo(np.float32).eps
_PEAK_DENSITY = np.float32(1 / math.sqrt(2 * math.pi))
# The normal distribution's tail, by Abramowitz and Stegun's 7.1.26. It is right to 1e-7 and, unlike erf, vectorises.
_STRETCH = np.float32(0.3275911 / math.sqrt(2))
_A1, _A2, _A3, _A4, _A5 = np.array([0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429], np.float32) / 2


class Weights(NamedTuple):
    first: Buffer
    first_bias: Buffer
    gains: Buffer
    last: Buffer
    last_bias: Buffer


class NetworkPass:
    def __init__(self, weights: Weights, inputs: Buffer) -> None:
        self._weights = weights
        self._inputs = inputs
        sums = inputs @ weights.first.T
        bells = _add_bias(sums, weights.first_bias)
        np.exp(bells, out=bells)
        self._hidden, self._normalised, self._slopes = _activate(sums, bells, weights.gains)
        self.outputs: Buffer = self._hidden @ weights.last.T
        self.outputs += weights.last_bias

    def gradients(self, of_outputs: Buffer) -> tuple[Buffer, Weights]:
        """Return the gradients of the inputs and of the weights."""
        weights = self._weights
        of_sums = of_outputs @ weights.last
        of_first_bias, of_gains = _pass_back(self._normalised, self._slopes, weights.gains, of_sums)
        of_first = of_sums.T @ self._inputs
        of_last = of_outputs.T @ self._hidden
        return of_sums @ weights.first, Weights(of_first, of_first_bias, of_gains, of_last, of_outputs.sum(0))


@kernel
def _add_bias(sums: Buffer, bias: Buffer) -> Buffer:
    """Add the bias in place, and return -x^2 / 2 of each sum. NumPy then takes its exponential, in vectors."""
    exponents = np.empty_like(sums)
    for row in range(len(sums)):
        for k in range(len(bias)):
            sums[row, k] += bias[k]
            exponents[row, k] = -_HALF * sums[row, k] * sums[row, k]
    return exponents


@kernel
def _activate(sums: Buffer, bells: Buffer, gains: Buffer) -> tuple[Buffer, Buffer, Buffer]:
    """Return the hidden layer, the same before its gains, and GELU's slope divided by each row's root mean square."""
    rows, size = sums.shape
    hidden = np.empty_like(sums)
    normalised = np.empty_like(sums)
    slopes = np.empty_like(sums)
    for row in range(rows):
        squares = np.float32(0)
        for k in range(size):
            x = sums[row, k]
            t = _ONE / (_ONE + _STRETCH * abs(x))
            tail = t * (_A1 + t * (_A2 + t * (_A3 + t * (_A4 + t * _A5)))) * bells[row, k]
            below = tail if x < 0 else _ONE - tail
            active = x * below
            normalised[row, k] = active
            slopes[row, k] = below + _PEAK_DENSITY * x * bells[row, k]
            squares += active * active
        inverse = np.float32(1 / math.sqrt(squares / size + _EPSILON))
        for k in range(size):
            normalised[row, k] *= inverse
            slopes[row, k] *= inverse
            hidden[row, k] = normalised[row, k] * gains[k]
    return hidden, normalised, slopes


@kernel
def _pass_back(normalised: Buffer, slopes: Buffer, gains: Buffer, gradient: Buffer) -> tuple[Buffer, Buffer]:
    """Turn the gradient of the hidden layer into that of the sums, in place. Return those of the bias and the gains."""
    rows, size = normalised.shape
    of_bias = np.zeros_like(gains)
    of_gains = np.zeros_like(gains)
    for row in range(rows):
        along = np.float32(0)
        for k in range(size):
            of_gains[k] += gradient[row, k] * normalised[row, k]
            along += gradient[row, k] * gains[k] * normalised[row, k]
        along /= np.float32(size)
        for k in range(size):
            gradient[row, k] = slopes[row, k] * (gradient[row, k] * gains[k] - along * normalised[row, k])
            of_bias[k] += gradient[row, k]
    return of_bias, of_gains
