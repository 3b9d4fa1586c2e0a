"""Minimum Bayes risk: the binary tree whose spans have the highest sum of scores (Goodman 1996)."""

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Span

# Scores become integers, so that ties are exact, and the rounding that batch mates cause cannot break them.
_RESOLUTION = 2**28


def best_trees(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[list[Span]]:
    """`scores` is indexed by sequence, first item and last item. A tie goes to the earlier split."""
    return [spans for spans, _ in best_trees_and_leads(scores, lengths)]


def best_trees_and_leads(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[tuple[list[Span], float]]:
    """With how far each tree's score is above the next best tree's."""
    batch, items, _ = scores.shape
    best = np.rint(np.triu(scores, 1).astype(np.float64) * _RESOLUTION).astype(np.int64)
    splits = np.zeros((batch, items, items), dtype=np.int64)
    leads = np.full((batch, items, items), np.inf)
    for width in range(2, items + 1):
        first = np.arange(items - width + 1)
        last, middle = first + width - 1, first[:, None] + np.arange(1, width)
        children = best[:, first[:, None], middle - 1] + best[:, middle, last[:, None]]
        splits[:, first, last] = first + 1 + children.argmax(2)
        best[:, first, last] += children.max(2)
        if width > 2:
            leads[:, first, last] = np.diff(np.sort(children)[..., -2:])[..., 0] / _RESOLUTION
    trees = []
    for own, lead, length in zip(splits, leads, lengths.tolist(), strict=True):
        spans = [(0, length)] if length > 1 else []
        for start, end in spans:  # the list grows as it is read
            split = int(own[start, end - 1])
            spans += [(left, right) for left, right in ((start, split), (split, end)) if right - left > 1]
        # The next best tree departs from this one at some span, and is at its best below that.
        trees.append((spans, min((float(lead[start, end - 1]) for start, end in spans), default=np.inf)))
    return trees
