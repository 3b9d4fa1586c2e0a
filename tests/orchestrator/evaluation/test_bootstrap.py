import numpy as np
import pytest
from scipy import stats

from benchmarks.compare_coverage import WORLDS, World, simulate
from orchestrator.evaluation.bootstrap import RESAMPLES, Resampled, Resampler, Tally, difference, told_from_best


def fixed(*scores):
    """Seeds whose scores are the same on any sentences."""
    return Resampled(np.array(scores, dtype=float), np.tile(np.array(scores, dtype=float), (RESAMPLES, 1)))


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_with_five_seeds_and_no_true_difference_the_interval_holds_zero(world):
    assert np.mean([not gap.is_real for gap in simulate(world, 0, cases=200, sentences=200)]) >= 0.9


def test_two_paired_seeds_are_not_trusted():
    found = simulate(World(2, 2, sentences=3, paired=True), 0, cases=200, sentences=1000, seeds=2)
    assert np.mean([gap.is_real for gap in found]) <= 0.05


def test_the_order_of_the_sides_changes_only_the_sign():
    one, other = difference(fixed(51, 55, 52), fixed(50, 53)), difference(fixed(50, 53), fixed(51, 55, 52))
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
    first, second = [51, 55, 52, 58, 54], [50, 52.5, 51, 54, 50]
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
    chance, resample = np.random.RandomState(0), Resampler(20)
    rates = chance.randint(9, size=20)
    first, second = (Tally(np.tile(side, (5, 1)), np.full((5, 20), 18)) for side in (rates + (rates == 0), rates[::-1]))
    found = difference(resample(first), resample(second))
    assert found.value > 0
    assert found.seeds_needed is None


def test_holms_method_counts_every_pair_of_rows():
    # Four rows are six pairs: the limits are 0.05 over 6, 5 and 4.
    assert told_from_best({"a": 0.008, "b": 0.0099, "c": 0.013}) == {"a", "b"}
    assert told_from_best({"a": 0.009, "b": 0.0091, "c": 0.0092}) == set()
    assert told_from_best({"a": 0.049}) == {"a"}
