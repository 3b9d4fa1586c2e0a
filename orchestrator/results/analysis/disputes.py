"""Sentences on which two groups of parsers differ, while each agrees within itself."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from orchestrator.selection.agreement import f1

_READABLE = range(6, 13)


class Dispute(NamedTuple):
    row: int
    trees: tuple[Sequence[Span], Sequence[Span]]
    """The commonest tree of each group."""
    within: float
    between: float


def _mean_f1(pairs: Sequence[tuple[Brackets, Brackets]]) -> NDArray[np.float64]:
    by_pair = [f1(one.shared_with(other).counts(), one.counts() + other.counts()) for one, other in pairs]
    return np.asarray(np.mean(by_pair, axis=0))


def disputes(one: Sequence[Brackets], other: Sequence[Brackets], count: int) -> list[Dispute]:
    """Find the sharpest disputes among sentences short enough to draw. Each group needs two parsers."""
    inner = [[parse.without_roots() for parse in group] for group in (one, other)]
    within = np.minimum(*(_mean_f1(list(combinations(group, 2))) for group in inner))
    between = _mean_f1(list(product(inner[0], inner[1])))
    gaps = np.where(np.isin(one[0].lengths, _READABLE), within - between, 0)
    spans = [[parse.spans() for parse in group] for group in (one, other)]
    found = []
    for row in (-gaps).argsort(kind="stable")[:count].tolist():
        first, second = (Counter(tuple(parse[row]) for parse in group).most_common(1)[0][0] for group in spans)
        if gaps[row] > 0:
            found.append(Dispute(row, (first, second), float(within[row]), float(between[row])))
    return found
