"""Minimum Bayes risk: the binary tree whose spans have the highest sum of scores (Goodman 1996)."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span

# Scores become integers, so that ties are exact, and rounding that depends on the batch cannot break them.
_RESOLUTION = 2**28


def best_trees(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[list[Span]]:
    """Return the spans of each sequence's highest-scoring tree. A tie goes to the earlier split.

    `scores` is indexed by sequence, first item and last item.
    """
    return [spans for spans, _ in best_trees_and_leads(scores, lengths)]


def _best_splits(scores: NDArray[np.floating], *, with_leads: bool) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return where each span's right child starts, and by how much that split beats the next best one."""
    batch, items, _ = scores.shape
    best = np.rint(np.triu(scores, 1).astype(np.float64) * _RESOLUTION).astype(np.int64)
    splits = np.zeros((batch, items, items), dtype=np.int64)
    leads = np.full((batch, items, items), np.inf)
    for width in range(2, items + 1):
        first = np.arange(items - width + 1)
        last = first + width - 1
        middle = first[:, None] + np.arange(1, width)
        children = best[:, first[:, None], middle - 1] + best[:, middle, last[:, None]]
        splits[:, first, last] = first + 1 + children.argmax(2)
        best[:, first, last] += children.max(2)
        if with_leads and width > 2:
            leads[:, first, last] = np.diff(np.sort(children)[..., -2:])[..., 0] / _RESOLUTION
    return splits, leads


def best_spans(scores: NDArray[np.floating]) -> NDArray[np.int64]:
    """Return the best trees of sequences that all have full length, as three rows: sequence, start and end."""
    batch, items, _ = scores.shape
    splits = _best_splits(scores, with_leads=False)[0]
    levels = [np.empty((3, 0), np.int64)]
    level = np.stack([np.arange(batch), np.zeros(batch, np.int64), np.full(batch, items)]) if items > 1 else levels[0]
    while level.size:
        levels.append(level)
        row, start, end = level
        middle = splits[row, start, end - 1]
        children = np.concatenate([[row, start, middle], [row, middle, end]], axis=1)
        level = children[:, children[2] - children[1] > 1]
    return np.concatenate(levels, axis=1)


def rows_of_one_length(lengths: NDArray[np.int64], cells: int = 1 << 20) -> Iterator[NDArray[np.int64]]:
    """Yield the rows in ascending groups of one length each, whose square charts have about `cells` cells."""
    for length in np.unique(lengths).tolist():
        same = np.flatnonzero(lengths == length)
        most = max(1, cells // length**2)
        yield from np.split(same, range(most, len(same), most))


def best_brackets(
    lengths: NDArray[np.int64], scores: Callable[[NDArray[np.int64]], NDArray[np.floating]], *, cells: int = 1 << 20
) -> Brackets:
    """Return every sequence's best tree. `scores` gives the charts of a group from `rows_of_one_length`."""
    chosen = [np.empty((3, 0), dtype=np.int64)]
    for rows in (rows for rows in rows_of_one_length(lengths, cells) if lengths[rows[0]] > 1):
        row, start, end = best_spans(scores(rows))
        chosen.append(np.stack([rows[row], start, end]))
    return Brackets.from_arrays(lengths, *np.concatenate(chosen, axis=1))


def best_trees_and_leads(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[tuple[list[Span], float]]:
    """Return each sequence's best tree, and its lead: how far its score is above the next best tree's."""
    splits, leads = _best_splits(scores, with_leads=True)
    trees = []
    for split_chart, lead_chart, length in zip(splits, leads, lengths.tolist(), strict=True):
        spans = [(0, length)] if length > 1 else []
        for start, end in spans:  # the list grows as it is read
            split = int(split_chart[start, end - 1])
            spans += [(left, right) for left, right in ((start, split), (split, end)) if right - left > 1]
        # The next best tree departs from this one at some span, and is at its best below that.
        trees.append((spans, min((float(lead_chart[start, end - 1]) for start, end in spans), default=np.inf)))
    return trees
