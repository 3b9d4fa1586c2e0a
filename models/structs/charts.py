"""Helpers for a chart that is held as a tensor for each width.

A square chart is indexed by a span's first and last item.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor


def as_square(by_width: Sequence[Float[Tensor, "batch _start label"]]) -> Float[Tensor, "batch first last label"]:
    """Return the square chart for tensors of width 2 and up. A cell that is no span of two items or more is zero."""
    batch, starts, labels = by_width[0].shape
    items = starts + 1
    first, last = torch.triu_indices(items, items, 1, device=by_width[0].device)
    cells = (first * items + last)[(last - first).argsort(stable=True)]
    square = by_width[0].new_zeros(batch, items * items, labels)
    return square.index_copy(1, cells, torch.cat(list(by_width), 1)).view(batch, items, items, labels)


def whole_spans(by_width: Sequence[Tensor], lengths: Int[Tensor, " batch"]) -> Float[Tensor, "batch label"]:
    """Return the cell that covers each whole sequence. A sequence of one item has none, and gets another cell."""
    prefixes = torch.stack([cells[:, 0] for cells in by_width], 1)
    return prefixes[torch.arange(len(lengths)), (lengths - 2).clamp_min(0)]
