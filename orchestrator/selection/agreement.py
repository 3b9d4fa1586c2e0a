"""How far parsers agree with each other. No gold is involved."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data_pipelines.brackets import Brackets, distinct_keys
from orchestrator.spec.conventions import Convention

_SPANS_AT_ONCE = 1 << 15
_COLLAPSED_SHARE = 0.9
_LEAST_SPANS_TO_TELL = 100


def counted(brackets: Brackets, convention: Convention) -> Brackets:
    return brackets.without_roots() if convention == "pcfg" else brackets


def f1(shared: ArrayLike, total: ArrayLike) -> NDArray[np.float64]:
    """Return F1, given the spans that two sides share and the sum of their counts. Two empty sides score 100."""
    return np.where(np.equal(total, 0), 100.0, np.multiply(200.0, shared) / np.maximum(total, 1))


def pairwise_f1(parses: Sequence[Brackets], convention: Convention) -> NDArray[np.float64]:
    """Corpus F1 between every two parses of the same sentences, by one product of 0/1 matrices."""
    keys = [counted(parse, convention).keys for parse in parses]
    distinct = distinct_keys(np.concatenate(keys))
    shared = np.zeros((len(keys), len(keys)))
    for first in range(0, len(distinct), _SPANS_AT_ONCE):
        spans = distinct[first : first + _SPANS_AT_ONCE]
        has = np.zeros((len(keys), len(spans)), dtype=np.float32)
        for row, parse_keys in zip(has, keys, strict=True):
            low, high = np.searchsorted(parse_keys, [spans[0], spans[-1] + 1])
            row[np.searchsorted(spans, parse_keys[low:high])] = 1
        shared += has @ has.T
    return f1(shared, shared.diagonal()[:, None] + shared.diagonal())


def self_f1(parses: Sequence[Brackets], convention: Convention) -> float | None:
    """Return the mean F1 over pairs (Williams et al. 2018), or None if there is no pair."""
    if len(parses) < 2:
        return None
    return float(pairwise_f1(parses, convention)[np.triu_indices(len(parses), 1)].mean())


def trivial_shape(parses: Sequence[Brackets]) -> str | None:
    """The shape that nearly all the spans have, if there is one. Such parsers agree without having learned."""
    inner = [parse.without_roots() for parse in parses]
    start = np.concatenate([parse.start for parse in inner])
    words_after = np.concatenate([parse.lengths[parse.sentence] - parse.end for parse in inner])
    # A final full stop may hang from the root of a tree that otherwise branches right.
    shapes = {"left-branching": start == 0, "right-branching": words_after <= 1}
    return next((name for name, fits in shapes.items() if len(fits) and fits.mean() >= _COLLAPSED_SHARE), None)


def ignores_words(parses: Sequence[Brackets]) -> bool:
    """Whether nearly all of a tree follows from its sentence's length, whatever shape that gives."""
    shared = 0.0
    spans = 0
    for parse in (parse.without_roots() for parse in parses):
        _, kind, sentences = np.unique(parse.lengths, return_inverse=True, return_counts=True)
        side = parse.lengths.max() + 1
        by_length = (kind[parse.sentence] * side + parse.start) * side + parse.end
        _, places, counts = np.unique(by_length, return_inverse=True, return_counts=True)
        # For each span, the share of the other sentences of that length that have it too.
        others = sentences[kind[parse.sentence]] - 1
        shared += ((counts[places] - 1) / np.maximum(others, 1)).sum()
        spans += int(np.count_nonzero(others))
    return bool(spans >= _LEAST_SPANS_TO_TELL and shared >= _COLLAPSED_SHARE * spans)


def collapse(parses: Sequence[Brackets]) -> str | None:
    """Describe the trivial shape of nearly all the trees, or return None if the parsers have not collapsed."""
    return trivial_shape(parses) or ("of one shape for each length" if ignores_words(parses) else None)
