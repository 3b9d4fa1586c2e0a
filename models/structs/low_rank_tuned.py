"""The tuned form of `low_rank.py`: a matrix product and a compiled loop for each width, and a gradient written out.

Spans lie in one table, by width, then by sentence, then by start, so the rows of a width are one matrix. A span's
weights are its row times the exponential of its scale.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from models.jit import Buffer, array_of, kernel

if TYPE_CHECKING:
    from models.structs.low_rank import LowRankPotentials

# A sum this many times the smallest normal float has lost nothing visible to underflow.
_HEADROOM = 1e11


@kernel
def _child_rows(offsets: Buffer, sentence: int, start: int, width: int, left: int) -> tuple[int, int]:
    """Return the rows of a span's children, given the width of the left one."""
    items = len(offsets) - 2
    right = width - left
    return (
        offsets[left] + sentence * (items - left + 1) + start,
        offsets[right] + sentence * (items - right + 1) + start + left,
    )


@kernel
def _sum_splits(
    width: int, offsets: Buffer, bonus: Buffer, children: Buffer, cells: Buffer, scales: Buffer, divisors: Buffer
) -> float:
    """Fill the cells of one width, each to a sum of 1. Return the least of the sums that they were divided by."""
    rank = cells.shape[1]
    starts = len(offsets) - 1 - width
    least = np.inf
    weight = np.empty(1, cells.dtype)
    for row in range(offsets[width], offsets[width + 1]):
        sentence, start = divmod(row - offsets[width], starts)
        top = -np.inf
        for split in range(1, width):
            left, right = _child_rows(offsets, sentence, start, width, split)
            top = max(top, scales[left] + scales[right])
        cell = cells[row]
        cell[:] = 0
        for split in range(1, width):
            left, right = _child_rows(offsets, sentence, start, width, split)
            weight[0] = math.exp(scales[left] + scales[right] - top)
            share = weight[0]
            as_left = children[left, :rank]
            as_right = children[right, rank:]
            for k in range(rank):
                cell[k] += share * as_left[k] * as_right[k]
        total = cell.sum()
        least = min(least, total)
        weight[0] = 1 / total
        share = weight[0]
        for k in range(rank):
            cell[k] *= share
        divisors[row] = top + np.log(np.float64(total))
        scales[row] = divisors[row] + bonus[sentence, start, start + width - 1]
    return least


@kernel
def _pass_down(
    width: int,
    offsets: Buffer,
    children: Buffer,
    scales: Buffer,
    divisors: Buffer,
    of_cells: Buffer,
    of_children: Buffer,
) -> None:
    """Add the gradients of one width's cells to those of their children."""
    rank = of_cells.shape[1]
    starts = len(offsets) - 1 - width
    weight = np.empty(1, of_cells.dtype)
    for row in range(offsets[width], offsets[width + 1]):
        sentence, start = divmod(row - offsets[width], starts)
        gradient = of_cells[row]
        for split in range(1, width):
            left, right = _child_rows(offsets, sentence, start, width, split)
            weight[0] = math.exp(scales[left] + scales[right] - divisors[row])
            share = weight[0]
            as_left = children[left, :rank]
            as_right = children[right, rank:]
            to_left = of_children[left, :rank]
            to_right = of_children[right, rank:]
            for k in range(rank):
                to_left[k] += share * gradient[k] * as_right[k]
            for k in range(rank):
                to_right[k] += share * gradient[k] * as_left[k]


class TunedChart:
    def __init__(self, potentials: "LowRankPotentials") -> None:
        self._rules = potentials.rules
        (self._words, word_scales) = potentials.words()
        batch, items, both = self._words.shape
        self._offsets = offsets = np.concatenate([[0, 0], batch * np.arange(items, 0, -1).cumsum()])
        self._children, self._cells = (self._words.new_empty(offsets[-1], size) for size in (both, both // 2))
        self._scales, self._divisors = np.empty((2, offsets[-1]))
        self._children[: offsets[2]] = self._words.detach().flatten(0, 1)
        self._scales[: offsets[2]] = word_scales.flatten().numpy()
        given = potentials.span_bonus
        bonus = np.zeros((batch, items, items), np.float32) if given is None else array_of(given)
        tables = self._children.numpy(), self._cells.numpy(), self._scales, self._divisors
        phrases = self._rules.phrases.detach()
        least = math.inf
        for width in range(2, items + 1):
            least = min(least, _sum_splits(width, offsets, bonus, *tables))
            torch.mm(self._cells[self._rows(width)], phrases, out=self._children[self._rows(width)])
        lengths = potentials.lengths.numpy().clip(2)
        self._wholes = torch.from_numpy(offsets[lengths] + np.arange(batch) * (items - lengths + 1))
        self._totals = self._cells[self._wholes] @ self._rules.root.detach()
        self._has_tree = potentials.lengths > 1
        self.is_accurate = bool(self._totals.clamp_max(least).amin() >= torch.finfo(phrases.dtype).tiny * _HEADROOM)

    def _rows(self, width: int) -> slice:
        return slice(self._offsets[width], self._offsets[width + 1])

    def value(self) -> Float[Tensor, " batch"]:
        log_z = self._totals.log() + torch.from_numpy(self._scales)[self._wholes]
        return (log_z * self._has_tree).to(self._totals.dtype)

    def log_z(self) -> Float[Tensor, " batch"]:
        """Return `value`, joined to autograd's graph."""
        return _LogZ.apply(self, self._words, self._rules.phrases, self._rules.root)  # type: ignore[no-untyped-call, no-any-return]

    @torch.no_grad()
    def _outside(self, of_totals: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gradients of the cells and of the children."""
        of_cells = torch.zeros_like(self._cells)
        of_children = torch.zeros_like(self._children)
        of_cells[self._wholes] = of_totals[:, None] * self._rules.root
        tables = self._children.numpy(), self._scales, self._divisors, of_cells.numpy(), of_children.numpy()
        phrases = self._rules.phrases.T.contiguous()
        for width in range(len(self._offsets) - 2, 1, -1):
            of_cells[self._rows(width)].addmm_(of_children[self._rows(width)], phrases)
            _pass_down(width, self._offsets, *tables)
        return of_cells, of_children

    def gradients(self, of_log_z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gradients of the words' weights, of the rules of phrases, and of the root."""
        of_totals = of_log_z * self._has_tree / self._totals
        words = self._offsets[2]
        of_words, of_spans = self._outside(of_totals)[1].tensor_split([words])
        return of_words.view_as(self._words), self._cells[words:].T @ of_spans, of_totals @ self._cells[self._wholes]

    def marginals(self) -> Float[Tensor, "batch first last"]:
        batch, items, _ = self._words.shape
        words = self._offsets[2]
        of_cells = self._outside(self._has_tree / self._totals)[0]
        flat = torch.linalg.vecdot(of_cells[words:], self._cells[words:])
        square = flat.new_zeros(batch, items, items)
        for width, spans in enumerate(flat.split(np.diff(self._offsets[2:]).tolist()), start=2):
            square.diagonal(width - 1, 1, 2).copy_(spans.view(batch, -1))
        return square  # type: ignore[no-any-return]


class _LogZ(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, chart: TunedChart, *_: Tensor) -> Tensor:
        ctx.chart = chart
        return chart.value()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.chart.gradients(gradient)
