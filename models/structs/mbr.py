"""Minimum Bayes risk: the binary tree whose spans have the highest sum of scores (Goodman 1996)."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from data_pipelines.sentences import Sentences
from models.jit import has_numba

if TYPE_CHECKING:
    import torch

# Scores become integers, so that ties are exact, and rounding that depends on the batch cannot break them.
_RESOLUTION = 2**28
CLEAR_LEAD = 1e-4
"""The lead over the next best tree, per item, at which a tree found in single precision is kept.

Single precision moves all of a sequence's marginals together by under a twentieth of this.
"""
# Charts with fewer cells in all are filled in less time than Numba takes to load.
_FEW_CELLS = 2000

Scores = Callable[[NDArray[np.int64]], NDArray[np.floating]]
"""Gives the charts of a group from `rows_of_one_length`."""


def best_trees(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[list[Span]]:
    """Return the spans of each sequence's highest-scoring tree. A tie goes to the earlier split.

    `scores` is indexed by sequence, first item and last item.
    """
    return [spans for spans, _ in best_trees_and_leads(scores, lengths)]


def _best_splits(scores: NDArray[np.floating]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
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
        if width > 2:
            leads[:, first, last] = np.diff(np.sort(children)[..., -2:])[..., 0] / _RESOLUTION
    return splits, leads


def rows_of_one_length(lengths: NDArray[np.int64], cells: int = 1 << 20) -> Iterator[NDArray[np.int64]]:
    """Yield the rows in ascending groups of one length each, whose square charts have about `cells` cells."""
    for length in np.unique(lengths).tolist():
        same = np.flatnonzero(lengths == length)
        most = max(1, cells // length**2)
        yield from np.split(same, range(most, len(same), most))


def by_row(lengths: NDArray[np.int64], scores: Scores, *, cells: int) -> list[NDArray[np.float64]]:
    """Compute `scores` a group at a time, and return each sequence's own, in order."""
    found = dict[int, NDArray[np.float64]]()
    for rows in rows_of_one_length(lengths, cells):
        found.update(zip(rows.tolist(), scores(rows), strict=True))
    return [found[row] for row in range(len(lengths))]


def best_trees_and_leads(scores: NDArray[np.floating], lengths: NDArray[np.int64]) -> list[tuple[list[Span], float]]:
    """Return each sequence's best tree, and its lead: how far its score is above the next best tree's."""
    splits, leads = _best_splits(scores)
    trees = []
    for split_chart, lead_chart, length in zip(splits, leads, lengths.tolist(), strict=True):
        spans = [(0, length)] if length > 1 else []
        for start, end in spans:  # the list grows as it is read
            split = int(split_chart[start, end - 1])
            spans += [(left, right) for left, right in ((start, split), (split, end)) if right - left > 1]
        # The next best tree departs from this one at some span, and is at its best below that.
        trees.append((spans, min((float(lead_chart[start, end - 1]) for start, end in spans), default=np.inf)))
    return trees


def are_few(lengths: NDArray[np.int64]) -> bool:
    return bool((lengths**2).sum() < _FEW_CELLS)


def _decode(scores: NDArray[np.floating], *, plain: bool) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the spans and the lead of each best tree, for sequences that all have full length."""
    batch, items, _ = scores.shape
    if plain:
        trees = best_trees_and_leads(scores, np.full(batch, items))
        return np.array([spans for spans, _ in trees]), np.array([lead for _, lead in trees])
    from models.structs.mbr_tuned import decode

    spans = np.empty((batch, items - 1, 2), np.int64)
    leads = np.empty(batch)
    decode(np.ascontiguousarray(scores), _RESOLUTION, spans, leads)
    return spans, leads


def _spans_and_leads(
    lengths: NDArray[np.int64], scores: Scores, cells: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the spans of all the best trees, as three rows: sequence, start and end. Also return each tree's lead."""
    plain = are_few(lengths) or not has_numba()
    chosen = [np.empty((3, 0), dtype=np.int64)]
    leads = np.full(len(lengths), np.inf)
    for rows in rows_of_one_length(lengths, cells):
        if lengths[rows[0]] > 1:
            spans, leads[rows] = _decode(scores(rows), plain=plain)
            chosen.append(np.vstack([rows.repeat(spans.shape[1]), spans.reshape(-1, 2).T]))
    return np.concatenate(chosen, axis=1), leads


def best_brackets(lengths: NDArray[np.int64], scores: Scores, *, cells: int = 1 << 20) -> Brackets:
    """Return every sequence's best tree."""
    return Brackets.from_arrays(lengths, *_spans_and_leads(lengths, scores, cells)[0])


def exact_brackets(
    sentences: Sentences, scores_of: Callable[[Sentences, "torch.dtype"], Scores], *, cells: int, on_cpu: bool
) -> Brackets:
    """Return the best trees in double precision, where rounding that depends on the batch cannot change a tree.

    A CPU tries single precision first, and repeats only the close calls. On a GPU, single may be TF32.
    """
    import torch  # scoring decodes too, and never loads torch

    lengths = sentences.lengths
    if are_few(lengths) or not on_cpu:
        return best_brackets(lengths, scores_of(sentences, torch.float64), cells=cells)
    spans, leads = _spans_and_leads(lengths, scores_of(sentences, torch.float32), cells)
    is_clear = leads > CLEAR_LEAD * lengths
    if is_clear.all():
        return Brackets.from_arrays(lengths, *spans)
    close = np.flatnonzero(~is_clear)
    again = _spans_and_leads(lengths[close], scores_of(sentences.select(close), torch.float64), cells)[0]
    again[0] = close[again[0]]
    return Brackets.from_arrays(lengths, *np.hstack([spans[:, is_clear[spans[0]]], again]))
