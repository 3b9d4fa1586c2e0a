"""The mark of a row that may be the best, and the baseline's line."""

import numpy as np

from orchestrator.evaluation.bootstrap import Resampler, Tally, best_marks, difference


def marks(**rows):
    """Mark rows that are given by their seeds' F1. Their seeds are paired, as those of two baselines may be."""
    rng = np.random.RandomState(0)
    resample = Resampler(200)
    totals = np.full((2, 200), 2000)
    ease = rng.uniform(0.9, 1.1, 200)
    sides = {name: resample(Tally(np.outer(f1, 10 * ease).round(), totals)) for name, f1 in rows.items()}
    return best_marks(sides, lambda first, second: difference(sides[first], sides[second], paired=True))


def test_two_seeds_give_no_mark_to_a_row_that_is_far_behind():
    found = marks(top=(12, 15), poor=(0.1, 0.2), overlapping=(11, 14.5), erratic=(1, 14))
    assert found == {"top": 1, "overlapping": 1, "erratic": 1}
