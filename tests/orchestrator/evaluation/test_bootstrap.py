import numpy as np
import pytest
from scipy import stats

from benchmarks import best_mark
from benchmarks.compare_coverage import WORLDS, World, simulate
from orchestrator.evaluation.bootstrap import RESAMPLES, Resampled, Resampler, Tally, difference, may_be_best


def fixed(*scores):
    """Seeds whose scores are the same on any sentences."""
    return Resampled(np.array(scores, dtype=float), np.tile(np.array(scores, dtype=float), (RESAMPLES, 1)))


@pytest.mark.slow
@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_with_five_seeds_and_no_true_difference_the_interval_holds_zero(world):
    assert np.mean([not gap.is_real for gap in simulate(world, 0, cases=200, sentences=200)]) >= 0.9


def test_two_paired_seeds_are_not_trusted():
    found = simulate(World(2, 2, sentences=3, paired=True), 0, cases=200, sentences=1000, seeds=2)
    assert np.mean([gap.is_real for gap in found]) <= 0.05


def test_the_order_of_the_sides_changes_only_the_sign():
    one = difference(fixed(51, 55, 52), fixed(50, 53))
    other = difference(fixed(50, 53), fixed(51, 55, 52))
    assert (one.low, one.p) == pytest.approx((-other.high, other.p))


def test_a_planted_difference_is_found_and_measured():
    found = simulate(World(), 6, cases=100, sentences=400)
    assert np.mean([gap.low > 0 for gap in found]) >= 0.95
    assert np.mean([gap.low < 6 < gap.high for gap in found]) >= 0.9


def test_the_seeds_that_it_asks_for_find_the_difference_four_times_in_five():
    world = World(3, 3, sentences=0)
    asked = int(np.median([gap.seeds_needed or 1000 for gap in simulate(world, 4, cases=60, sentences=200)]))
    assert 5 < asked < 20
    assert 0.65 < np.mean([gap.low > 0 for gap in simulate(world, 4, cases=100, sentences=200, seeds=asked)]) < 0.95


@pytest.mark.parametrize(("paired", "test"), [(False, stats.ttest_ind), (True, stats.ttest_rel)])
def test_where_only_seeds_vary_it_is_a_t_test(paired, test):
    first = [51, 55, 52, 58, 54]
    second = [50, 52.5, 51, 54, 50]
    found = difference(fixed(*first), fixed(*second), paired=paired)
    expected = test(first, second, **({} if paired else {"equal_var": False}))
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert found.p == pytest.approx(expected.pvalue)


def test_equal_sides_do_not_differ_and_no_number_of_seeds_would_say_so():
    chance = np.random.RandomState(0)
    side = Resampler(50)(Tally(chance.randint(9, size=(3, 50)), np.full((3, 50), 16)))
    found = difference(side, side, paired=True)
    assert (found.value, found.low, found.high, found.p, found.seeds_needed) == (0, 0, 0, 1, None)


def test_more_seeds_cannot_make_up_for_few_sentences():
    chance = np.random.RandomState(0)
    resample = Resampler(20)
    rates = chance.randint(9, size=20)
    first, second = (Tally(np.tile(side, (5, 1)), np.full((5, 20), 18)) for side in (rates + (rates == 0), rates[::-1]))
    found = difference(resample(first), resample(second))
    assert found.value > 0
    assert found.seeds_needed is None


def marked(**rows):
    sides = {name: fixed(*scores) for name, scores in rows.items()}
    means = {name: np.mean(scores) for name, scores in rows.items()}
    return may_be_best(means, lambda first, second: difference(sides[first], sides[second]))


def test_a_row_far_behind_loses_its_mark_however_much_the_best_row_varies():
    rows = {"best": (34, 44, 54), "steady": (35.6, 35.7, 35.8), "poor": (7, 7.6, 8.2)}
    assert marked(**rows) == {"best", "steady"}


def test_level_rows_all_keep_their_marks():
    assert marked(a=(50, 51, 52), b=(50.5, 51, 52), c=(49, 51, 52)) == {"a", "b", "c"}


@pytest.mark.slow
def test_the_truly_best_row_seldom_misses_its_mark():
    missed, kept = best_mark.simulate([(50, 1), (50, 1), (50, 1), (20, 1)], seeds=5, cases=150, sentences=60)
    assert missed <= 0.05
    assert kept == 0
