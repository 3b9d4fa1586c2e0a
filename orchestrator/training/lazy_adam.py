"""Dense Adam for an embedding table, at the cost of the rows that are read."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from models.jit import Buffer, array_of, kernel
from models.nn.embedding import LazyEmbedding

_EPSILON = 1e-8
_Tables = tuple[Buffer, Buffer, Buffer]
"""The weights, and Adam's two moments."""


class LazyAdam:
    """Adam for one table. A row with no gradient still moves by momentum; those steps are replayed when it is read."""

    def __init__(self, embedding: LazyEmbedding, beta1: float, beta2: float) -> None:
        self._weight = embedding.weight
        self._betas = (beta1, beta2)
        self._mean = torch.zeros_like(self._weight)
        self._square = torch.zeros_like(self._weight)
        self._steps = 0
        # For each step since all rows were last up to date: the corrected rate, and the correction of the root.
        self._history = np.empty((64, 2))
        self._recorded = 0
        self._applied = np.zeros(len(self._weight), np.int64)
        """How many of the recorded steps each row has had."""
        embedding.catch_up()
        embedding.replay = self._catch_up

    def step(self, rows: Tensor, gradient: Tensor, rate: float) -> None:
        """Take an Adam step on `rows`, which must be distinct."""
        self._catch_up(rows)
        self._steps += 1
        beta1, beta2 = self._betas
        if self._recorded == len(self._history):
            self._history = np.concatenate([self._history, self._history])
        corrected = self._history[self._recorded] = rate / (1 - beta1**self._steps), (1 - beta2**self._steps) ** -0.5
        self._recorded += 1
        _update(self._tables(), array_of(rows), array_of(gradient), *corrected, beta1, beta2)
        self._applied[rows.numpy()] = self._recorded

    def state(self) -> dict[str, Tensor]:
        """Return the state in the format of `torch.optim.Adam`."""
        self._catch_up()
        step = torch.tensor(self._steps, dtype=torch.float32)
        return {"step": step, "exp_avg": self._mean, "exp_avg_sq": self._square} if self._steps else {}

    def load(self, state: Mapping[str, Tensor]) -> None:
        self._catch_up()
        self._steps = int(state.get("step", 0))
        self._mean[:] = state.get("exp_avg", 0)
        self._square[:] = state.get("exp_avg_sq", 0)

    def _tables(self) -> _Tables:
        return self._weight.detach().numpy(), self._mean.numpy(), self._square.numpy()

    def _catch_up(self, rows: Tensor | None = None) -> None:
        if not self._recorded:
            return
        due = np.arange(len(self._applied)) if rows is None else array_of(rows.flatten().long())
        resolution = torch.finfo(self._weight.dtype).eps
        _replay(self._tables(), due, self._applied, self._history[: self._recorded], *self._betas, resolution)
        if rows is None:
            self._applied[:] = self._recorded = 0


@kernel
def _update(
    tables: _Tables, rows: Buffer, gradient: Buffer, rate: float, root_scale: float, beta1: float, beta2: float
) -> None:
    weight, mean, square = tables
    real = weight.dtype.type
    for at, row in enumerate(rows):
        for column in range(weight.shape[1]):
            slope = gradient[at, column]
            first = mean[row, column] = real(beta1) * mean[row, column] + real(1 - beta1) * slope
            second = square[row, column] = real(beta2) * square[row, column] + real(1 - beta2) * slope * slope
            weight[row, column] -= real(rate) * first / (np.sqrt(second) * real(root_scale) + real(_EPSILON))


@kernel
def _replay(
    tables: _Tables, rows: Buffer, applied: Buffer, history: Buffer, beta1: float, beta2: float, resolution: float
) -> None:
    weight, mean, square = tables
    real = weight.dtype.type
    width = weight.shape[1]
    roots = np.empty(width, weight.dtype)
    drifts = np.empty(width, weight.dtype)
    for row in rows:
        # The embedding itself reports a row that it does not have.
        if not 0 <= row < len(weight) or applied[row] == len(history):
            continue
        for column in range(width):
            roots[column] = np.sqrt(square[row, column])
            drifts[column] = 0
        mean_left = root_left = 1.0
        for step in range(applied[row], len(history)):
            mean_left = mean_left * beta1
            root_left = root_left * np.sqrt(beta2)
            # Steps shrink geometrically, and from here on would be lost in rounding.
            if mean_left <= resolution * root_left:
                break
            rate = real(history[step, 0] * mean_left)
            root_scale = real(history[step, 1] * root_left)
            for column in range(width):
                drifts[column] += rate / (roots[column] * root_scale + real(_EPSILON))
        missed = float(len(history) - applied[row])
        mean_decay = real(beta1**missed)
        square_decay = real(beta2**missed)
        for column in range(width):
            weight[row, column] -= mean[row, column] * drifts[column]
            mean[row, column] *= mean_decay
            square[row, column] *= square_decay
        applied[row] = len(history)
