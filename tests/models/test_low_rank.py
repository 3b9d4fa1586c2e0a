"""The low-rank inside pass, plain and tuned, against each other and against an enumeration of all trees."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.structs.inside import inside
from models.structs.low_rank import LowRankPotentials, log_partition, span_marginals
from models.structs.low_rank_symbols import LowRankGrammar, label_tree, labelled_inside
from models.structs.potentials import Potentials
from tests.models.test_structs import alone, derivations


def factors(lengths, *, phrases=2, leaves=2, rank=3, seed=0, sharpness=1.0, bonus=False, dtype=torch.float64):
    """One grammar twice: factored, and with every rule written out. A rank of None makes it simple."""
    generator = torch.Generator().manual_seed(seed)

    def draw(*shape):
        return torch.randn(*shape, generator=generator, dtype=torch.float64).to(dtype)

    root = (sharpness * draw(phrases)).softmax(0)
    parents = (sharpness * draw(phrases, rank)).softmax(1) if rank else None
    children = (sharpness * draw(phrases + leaves, 2 * (rank or phrases))).softmax(0)
    emission = -sharpness * draw(len(lengths), max(lengths), leaves).abs()
    lengths = torch.tensor(lengths)
    extra = draw(len(lengths), max(lengths), max(lengths)).abs() if bonus else None
    mixture = torch.eye(phrases, dtype=dtype) if parents is None else parents
    binary = torch.einsum("ak,bk,ck->abc", mixture, *children.chunk(2, 1))
    full = Potentials(root.log()[None], binary.log()[None], emission, lengths)
    return LowRankGrammar(root, parents, children), extra, full


def grammar(lengths, **options):
    factored, bonus, full = factors(lengths, **options)
    words = torch.arange(len(lengths) * max(lengths)).view(len(lengths), -1)
    return LowRankPotentials(factored.rules(), full.emission.flatten(0, 1), words, full.lengths, bonus), full


def enumerated(full, bonus, row):
    """A sentence's log Z, and its spans' marginals."""
    trees = derivations(alone(full, row))
    spans = [[(start, end - 1) for start, end, _ in tree if end - start > 1] for tree in trees]
    gains = [0.0 if bonus is None else sum(float(bonus[row][span]) for span in tree) for tree in spans]
    scores = torch.tensor(list(trees.values()), dtype=torch.float64) + torch.tensor(gains, dtype=torch.float64)
    marginals = np.zeros((full.emission.shape[1],) * 2)
    for tree, share in zip(spans, scores.softmax(0).tolist(), strict=True):
        marginals[tuple(zip(*tree, strict=True))] += share
    return float(scores.logsumexp(0)), marginals


@given(
    st.lists(st.integers(2, 4), min_size=1, max_size=3),
    st.sampled_from([1, 3, None]),
    st.integers(0, 1000),
    st.booleans(),
)
def test_both_forms_and_the_full_pcfg_equal_enumeration(lengths, rank, seed, bonus):
    factored, full = grammar(lengths, rank=rank, seed=seed, bonus=bonus)
    log_z, marginals = zip(*(enumerated(full, factored.span_bonus, row) for row in range(len(lengths))), strict=True)
    for plain in (False, True):
        assert log_partition(factored, plain=plain).tolist() == pytest.approx(log_z, abs=1e-8)
        assert span_marginals(factored, plain=plain).numpy() == pytest.approx(np.stack(marginals), abs=1e-8)
    for form in ({}, {"plain": True}, {"second_order": True}):
        chart = inside(replace(full, span_bonus=factored.span_bonus), **form)
        assert chart.log_z.tolist() == pytest.approx(log_z, abs=1e-8)
        assert chart.marginals().sum(3).detach().numpy() == pytest.approx(np.stack(marginals), abs=1e-8)


def gradients(potentials, **form):
    rules = potentials.rules.map(lambda table: table.clone().requires_grad_())
    emission = potentials.emission.clone().requires_grad_()
    log_z = log_partition(replace(potentials, rules=rules, emission=emission), **form)
    weights = torch.arange(1, len(log_z) + 1)
    return log_z, *torch.autograd.grad((log_z * weights).sum(), [rules.leaves, rules.phrases, rules.root, emission])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 2e-4)])
def test_the_tuned_gradient_is_the_plain_one(dtype, tolerance):
    potentials, _ = grammar([17, 1, 9, 2], phrases=6, leaves=9, rank=7, bonus=True, dtype=dtype)
    potentials = replace(potentials, words=potentials.words % 11)  # words come again
    for tuned, plain in zip(gradients(potentials), gradients(potentials, plain=True), strict=True):
        torch.testing.assert_close(tuned, plain, rtol=tolerance, atol=tolerance)


@pytest.mark.filterwarnings("error")
def test_a_sharp_grammar_in_single_precision_does_not_underflow():
    potentials, _ = grammar([12, 30], phrases=4, leaves=4, sharpness=20, dtype=torch.float32)
    exact = log_partition(potentials.double(), plain=True)
    assert log_partition(potentials).tolist() == pytest.approx(exact.tolist(), rel=1e-4)
    assert span_marginals(potentials).sum((1, 2)).tolist() == pytest.approx([11, 29], abs=1e-2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, torch.nan])
def test_a_broken_grammar_gets_the_plain_answer_with_no_warning(value):
    potentials, _ = grammar([4, 3])
    broken = replace(potentials, rules=potentials.rules.map(lambda table: table * value))
    torch.testing.assert_close(log_partition(broken), log_partition(broken, plain=True), equal_nan=True)


def test_a_lone_word_has_no_tree():
    potentials, _ = grammar([1, 1])
    assert log_partition(potentials).tolist() == [0, 0]
    assert not span_marginals(potentials).any()


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.sampled_from([3, None]), st.integers(0, 1000))
def test_the_labelled_chart_and_its_gradient_are_those_of_the_full_pcfg(lengths, rank, seed):
    factored, bonus, full = factors([*lengths, 2], rank=rank, seed=seed, bonus=True)
    torch.testing.assert_close(factored.binary(), full.binary[0])
    emission = full.emission.requires_grad_()
    chart = inside(replace(full, span_bonus=bonus), second_order=True)
    ours = labelled_inside(factored, emission, full.lengths, bonus)
    theirs = (chart.log_z, chart.marginals(differentiable=True))
    has_tree = full.lengths > 1
    for found, expected in zip(ours, theirs, strict=True):
        torch.testing.assert_close(found[has_tree], expected[has_tree])
    torch.testing.assert_close(
        *(torch.autograd.grad(each[1][has_tree].square().sum(), emission) for each in (ours, theirs))
    )


@pytest.mark.parametrize(("rank", "seed"), [(3, 0), (3, 1), (None, 2)])
def test_each_node_gets_the_symbol_that_the_full_pcfg_finds_likeliest_there(rank, seed):
    factored, _, full = factors([4], phrases=3, rank=rank, seed=seed, sharpness=2)
    weights = defaultdict(lambda: defaultdict(Counter))
    for tree, score in derivations(full).items():
        shape = tuple(sorted(node[:2] for node in tree if node[1] - node[0] > 1))
        for start, end, symbol in tree:
            weights[shape][start, end][symbol] += np.exp(score)
    assert len(weights) == 5
    for shape, nodes in weights.items():
        likeliest = {(*span, symbols.most_common(1)[0][0]) for span, symbols in nodes.items()}
        assert set(label_tree(factored, full.emission[0], shape)) == likeliest


@pytest.mark.parametrize("rank", [3, None])
def test_children_are_drawn_as_the_full_pcfg_draws_them(rank):
    factored, _, full = factors([2], rank=rank, sharpness=2)
    torch.manual_seed(0)
    counts = torch.zeros(4, 4, dtype=torch.float64)
    for _ in range(3000):
        counts[factored.draw_children(1)] += 1
    torch.testing.assert_close(counts / 3000, full.binary[0, 1].exp(), atol=0.03, rtol=0)
