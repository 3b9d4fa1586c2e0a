"""The compiled loops of `low_rank_chart.py`.

Spans lie in one table, by width, then by start, then by sentence. So the rows of a width are one matrix, and the
innermost loops go straight through a block of rows: the same span in every sentence. `offsets[width]` is the first row
of a width. A span's weights are its row times the exponential of its scale.

Indices are unsigned, which spares each use of them a test for a negative one.
"""

import math

import numpy as np

from models.jit import Buffer, kernel


@kernel
def _block(offsets: Buffer, start: int, width: int) -> np.uint64:
    """Return the first sentence's row for a span."""
    batch = offsets[-1] - offsets[-2]
    return np.uint64(offsets[width] + start * batch)


@kernel
def sum_splits(
    width: int, offsets: Buffer, bonus: Buffer, children: Buffer, cells: Buffer, scales: Buffer, divisors: Buffer
) -> float:
    """Fill the cells of one width, each to a sum of 1. Return the least of the sums that they were divided by."""
    rank = np.uint64(cells.shape[1])
    batch = np.uint64(len(bonus))
    real = cells.dtype.type
    least = np.inf
    shares = np.empty(batch, cells.dtype)
    tops = np.empty(batch)
    for start in range(len(offsets) - 1 - width):
        own = _block(offsets, start, width)
        tops[:] = -np.inf
        for split in range(1, width):
            left = _block(offsets, start, split)
            right = _block(offsets, start + split, width - split)
            for at in range(batch):
                tops[at] = max(tops[at], scales[left + at] + scales[right + at])
        for at in range(batch):
            for k in range(rank):
                cells[own + at, k] = 0
        for split in range(1, width):
            left = _block(offsets, start, split)
            right = _block(offsets, start + split, width - split)
            for at in range(batch):
                shares[at] = math.exp(scales[left + at] + scales[right + at] - tops[at])
            for at in range(batch):
                share = shares[at]
                for k in range(rank):
                    cells[own + at, k] += share * children[left + at, k] * children[right + at, rank + k]
        for at in range(batch):
            total = real(0)
            for k in range(rank):
                total += cells[own + at, k]
            least = min(least, total)
            inverse = real(1) / total
            for k in range(rank):
                cells[own + at, k] *= inverse
            divisors[own + at] = tops[at] + np.log(np.float64(total))
            scales[own + at] = divisors[own + at] + bonus[at, start, start + width - 1]
    return least


@kernel
def sum_parents(
    width: int,
    offsets: Buffer,
    children: Buffer,
    scales: Buffer,
    divisors: Buffer,
    of_cells: Buffer,
    of_children: Buffer,
) -> None:
    """Fill `of_children`, which has only this width's rows, from the gradients of the wider cells."""
    rank = np.uint64(of_cells.shape[1])
    batch = np.uint64(offsets[-1] - offsets[-2])
    starts = len(offsets) - 1 - width
    shares = np.empty(batch, of_cells.dtype)
    for start in range(starts):
        own = _block(offsets, start, width)
        local = own - _block(offsets, 0, width)
        for at in range(batch):
            for k in range(rank + rank):
                of_children[local + at, k] = 0
        for extra in range(1, starts - start):  # as a left child
            parent = _block(offsets, start, width + extra)
            right = _block(offsets, start + width, extra)
            for at in range(batch):
                shares[at] = math.exp(scales[own + at] + scales[right + at] - divisors[parent + at])
            for at in range(batch):
                share = shares[at]
                for k in range(rank):
                    of_children[local + at, k] += share * of_cells[parent + at, k] * children[right + at, rank + k]
        for extra in range(1, start + 1):  # as a right child
            parent = _block(offsets, start - extra, width + extra)
            left = _block(offsets, start - extra, extra)
            for at in range(batch):
                shares[at] = math.exp(scales[own + at] + scales[left + at] - divisors[parent + at])
            for at in range(batch):
                share = shares[at]
                for k in range(rank):
                    of_children[local + at, rank + k] += share * of_cells[parent + at, k] * children[left + at, k]


@kernel
def fill_marginals(offsets: Buffer, cells: Buffer, of_cells: Buffer, marginals: Buffer) -> None:
    """A span's marginal is its cell times the gradient of log Z with respect to that cell."""
    batch, items, _ = marginals.shape
    for width in range(2, items + 1):
        for start in range(items - width + 1):
            own = _block(offsets, start, width)
            for at in range(np.uint64(batch)):
                total = cells.dtype.type(0)
                for k in range(cells.shape[1]):
                    total += cells[own + at, k] * of_cells[own + at, k]
                marginals[at, start, start + width - 1] = total


@kernel
def add_rows(rows: Buffer, places: Buffer, totals: Buffer) -> None:
    """Do `np.add.at(totals, places, rows)`, many times as quickly."""
    for row, place in enumerate(places):
        for k in range(rows.shape[1]):
            totals[place, k] += rows[row, k]
