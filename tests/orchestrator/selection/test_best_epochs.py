from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.brackets import Brackets
from orchestrator.selection import agreement
from orchestrator.selection.agreement import pairwise_f1, self_f1, trivial_shape
from orchestrator.selection.best_epochs import best_choice, select_by_agreement
from tests.support import random_brackets


def select(outputs, convention, **options):
    """`outputs` has the dev trees by output, seed and epoch."""
    agreements = [pairwise_f1([parse for seed in seeds for parse in seed], convention) for seeds in outputs]
    return select_by_agreement(agreements, len(outputs[0]), len(outputs[0][0]), **options)


def f1_by_sets(first, second, convention):
    a, b = (
        {
            (row, span)
            for row, spans in enumerate(parse.spans())
            for span in spans
            if convention == "vgnsl" or span != (0, parse.lengths[row])
        }
        for parse in (first, second)
    )
    return 200 * len(a & b) / (len(a) + len(b)) if a or b else 100


def random_tables(seeds, epochs, seed):
    tables = np.random.default_rng(seed).random((seeds, epochs, seeds, epochs))
    tables[np.arange(seeds), :, np.arange(seeds)] = 0
    return tables + tables.transpose(2, 3, 0, 1)


def total(tables, choice):
    return sum(tables[a, choice[a] - 1, b, choice[b] - 1] for a, b in combinations(range(len(choice)), 2))


def choices(seeds, epochs, window):
    every = product(range(1, epochs + 1), repeat=seeds)
    return [choice for choice in every if window is None or max(choice) - min(choice) <= window]


windows = st.none() | st.integers(0, 3)
conventions = st.sampled_from(["vgnsl", "pcfg"])
lengths = st.lists(st.integers(1, 9), min_size=1, max_size=5)


@given(st.integers(2, 4), st.integers(1, 4), lengths, conventions, windows, st.integers(0, 999))
def test_selection_from_trees_equals_brute_force(seeds, epochs, sizes, convention, window, salt):
    parses = [[random_brackets(sizes, salt + 10 * seed + epoch) for epoch in range(epochs)] for seed in range(seeds)]

    def value(choice):
        chosen = [seed[epoch - 1] for seed, epoch in zip(parses, choice, strict=True)]
        return sum(f1_by_sets(a, b, convention) for a, b in combinations(chosen, 2))

    selection = select([parses], convention, window=window)
    allowed = choices(seeds, epochs, window)
    assert selection.proven
    assert selection.epochs in allowed
    assert value(selection.epochs) == pytest.approx(max(map(value, allowed)))


@given(st.integers(2, 6), st.integers(1, 5), windows, st.integers(0, 999))
def test_the_search_equals_brute_force(seeds, epochs, window, salt):
    tables = random_tables(seeds, epochs, salt)
    expected = max(choices(seeds, epochs, window), key=lambda choice: total(tables, choice))
    assert best_choice(tables, window=window).epochs == expected


def test_the_papers_size_is_solved_exactly():
    tables = random_tables(5, 30, 0)
    every = np.zeros((30,) * 5)
    for a, b in combinations(range(5), 2):
        every += tables[a, :, b].reshape([30 if axis in (a, b) else 1 for axis in range(5)])
    selection = best_choice(tables)
    assert selection.proven
    assert selection.epochs == tuple(epoch + 1 for epoch in np.unravel_index(every.argmax(), every.shape))


def test_a_search_that_runs_out_says_so_and_still_beats_any_common_epoch():
    tables = random_tables(12, 10, 0)
    selection = best_choice(tables, max_nodes=50)
    assert not selection.proven
    assert total(tables, selection.epochs) > max(total(tables, [epoch] * 12) for epoch in range(1, 11))


def test_a_lone_seed_gets_its_last_epoch_and_no_self_f1():
    parses = [random_brackets([6], seed) for seed in range(3)]
    assert select([[parses]], "vgnsl").epochs == (3,)
    assert self_f1(parses[:1], "vgnsl") is None


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
def test_self_f1_is_the_mean_over_pairs(convention, monkeypatch):
    monkeypatch.setattr(agreement, "_SPANS_AT_ONCE", 7)
    parses = [random_brackets([1, 2, 7, 12], seed) for seed in range(4)]
    expected = np.mean([f1_by_sets(a, b, convention) for a, b in combinations(parses, 2)])
    assert self_f1(parses, convention) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spans", "shape"),
    [
        ([(0, end) for end in range(2, 13)], "left-branching"),
        ([(start, 12) for start in range(11)], "right-branching"),
        ([(0, 12), *((start, 11) for start in range(10))], "right-branching"),
        (random_brackets([12], 0).spans()[0], None),
    ],
)
def test_collapse_is_recognised(spans, shape):
    assert trivial_shape([Brackets.from_spans([12], [spans])] * 2) == shape


def test_both_modalities_count_in_selection():
    def parses(agreeing_epoch, length):
        return [
            [random_brackets([length] * 20, 0 if epoch == agreeing_epoch else 9 * seed + epoch) for epoch in (1, 2)]
            for seed in (1, 2)
        ]

    language = parses(1, 3)
    vision = parses(2, 12)
    assert select([language], "pcfg").epochs == (1, 1)
    assert select([language, vision], "pcfg").epochs == (2, 2)
