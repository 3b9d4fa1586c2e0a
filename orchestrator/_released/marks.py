"""Holm's method for the `best` column, which multiple comparisons with the best replaced."""

import math
from collections.abc import Mapping

from orchestrator.evaluation.bootstrap import LEVEL


def told_from_best(p_values: Mapping[str, float]) -> set[str]:
    """Return the rows that differ from the best by Holm's method, given each other row's p-value against the best.

    The best is known only afterwards, so every pair of rows counts as a comparison.
    """
    pairs, apart = math.comb(len(p_values) + 1, 2), set()
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        if p_values[name] > (1 - LEVEL) / (pairs - rank):
            break
        apart.add(name)
    return apart
