"""Each dynamic program against enumeration of all trees."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.structs.derivations import sample_derivations, viterbi
from models.structs.generation import draw, generate
from models.structs.inside import inside
from models.structs.mbr import best_trees, best_trees_and_leads
from models.structs.potentials import Potentials
from models.structs.scaled_chart import scaled_chart


def random_potentials(lengths, phrases, leaves, seed, *, sharpness=1.0, shared=False, dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)

    def draw(*shape):
        return sharpness * torch.randn(*shape, generator=generator, dtype=torch.float64)

    grammars = 1 if shared else len(lengths)
    symbols = phrases + leaves
    binary = draw(grammars, phrases, symbols**2).log_softmax(2).unflatten(2, (symbols, symbols))
    root = draw(grammars, phrases).log_softmax(1)
    emission = -draw(len(lengths), max(lengths), leaves).abs()
    return Potentials(root, binary, emission, torch.tensor(lengths)).map(lambda values: values.to(dtype))


def alone(potentials, row):
    length = int(potentials.lengths[row])
    root, binary = (table[row % len(table)][None] for table in (potentials.root, potentials.binary))
    return Potentials(root, binary, potentials.emission[row, :length][None], torch.tensor([length]))


def derivations(potentials):
    """Every labelled tree of one sequence, with its log probability."""
    root, binary, emission = (table[0].tolist() for table in (potentials.root, potentials.binary, potentials.emission))

    def over(start, end):
        if end - start == 1:
            return [([(start, end, len(root) + leaf)], score) for leaf, score in enumerate(emission[start])]
        return [
            ([(start, end, parent), *left, *right], binary[parent][left[0][2]][right[0][2]] + left_score + right_score)
            for split in range(start + 1, end)
            for (left, left_score), (right, right_score) in itertools.product(over(start, split), over(split, end))
            for parent in range(len(root))
        ]

    return {frozenset(nodes): score + root[nodes[0][2]] for nodes, score in over(0, len(emission))}


def shapes(start, end):
    if end - start == 1:
        return [[]]
    splits = range(start + 1, end)
    return [[(start, end), *a, *b] for split in splits for a in shapes(start, split) for b in shapes(split, end)]


@st.composite
def small_potentials(draw):
    lengths = draw(st.lists(st.integers(2, 5), min_size=1, max_size=3))
    phrases, leaves = draw(st.sampled_from([(1, 1), (1, 3), (2, 1), (2, 2), (3, 1)]))
    sharpness = draw(st.sampled_from([1.0, 30.0, 1000.0]))
    seed = draw(st.integers(0, 1000))
    shared = draw(st.booleans())
    return random_potentials(lengths, phrases, leaves, seed, sharpness=sharpness, shared=shared)


@given(small_potentials(), st.sampled_from([{}, {"second_order": True}, {"plain": True}]))
def test_log_z_marginals_and_viterbi_equal_enumeration(potentials, form):
    result = inside(potentials, **form)
    marginals = result.marginals()
    best = viterbi(potentials)
    for row in range(len(potentials.lengths)):
        trees = derivations(alone(potentials, row))
        log_z = np.logaddexp.reduce(list(trees.values()))
        expected = np.zeros(marginals[row].shape)
        for nodes, score in trees.items():
            for start, end, symbol in nodes:
                if end - start > 1:
                    expected[start, end - 1, symbol] += math.exp(score - log_z)
        assert result.log_z[row].item() == pytest.approx(log_z, abs=1e-8)
        np.testing.assert_allclose(marginals[row], expected, atol=1e-8)
        assert trees[frozenset(best[row])] == pytest.approx(max(trees.values()), abs=1e-5)


@given(st.lists(st.integers(1, 7), min_size=1, max_size=3), st.integers(0, 1000))
def test_mbr_equals_enumeration(lengths, seed):
    scores = inside(random_potentials(lengths, 2, 3, seed, sharpness=2)).marginals().sum(3).numpy()
    for chart, length, tree in zip(scores, lengths, best_trees(scores, np.array(lengths)), strict=True):
        totals = {frozenset(shape): sum(chart[a, b - 1] for a, b in shape) for shape in shapes(0, length)}
        assert totals[frozenset(tree)] == pytest.approx(max(totals.values()), abs=1e-7)


def test_a_lead_is_the_distance_to_the_next_best_tree():
    lengths = np.array([1, 2, 3, 5, 7, 7])
    scores = np.random.RandomState(0).rand(6, 7, 7)
    for chart, length, (_, lead) in zip(scores, lengths, best_trees_and_leads(scores, lengths), strict=True):
        totals = [-math.inf, *sorted(sum(chart[a, b - 1] for a, b in shape) for shape in shapes(0, length))]
        assert lead == pytest.approx(totals[-1] - totals[-2], abs=1e-7)


@pytest.mark.parametrize("lengths", [[9, 6, 1, 2], [3, 2], [2], [1]])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("sharpness", [1, 40])  # the second underflows in single precision
def test_the_outside_pass_gives_the_plain_forms_gradient(lengths, shared, sharpness):
    potentials = random_potentials(lengths, 3, 4, 0, sharpness=sharpness, shared=shared, dtype=torch.float32)
    tables = [table.requires_grad_() for table in (potentials.root, potentials.binary, potentials.emission)]
    weights = torch.linspace(-1, 2, len(lengths))
    fast, exact = (torch.autograd.grad(inside(potentials, plain=form).log_z, tables, weights) for form in (False, True))
    torch.testing.assert_close(fast, exact)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.slow
def test_first_and_second_derivatives_pass_a_gradient_check(plain):
    given = random_potentials([5, 3, 1], 2, 2, 0)
    tables = [table.requires_grad_() for table in (given.root, given.binary, given.emission)]

    def run(*tables):
        return inside(Potentials(*tables, given.lengths), plain=plain)

    assert torch.autograd.gradcheck(lambda *tables: run(*tables).log_z, tables)
    assert torch.autograd.gradgradcheck(lambda *tables: run(*tables).log_z, tables)
    assert torch.autograd.gradcheck(lambda *tables: run(*tables).marginals(differentiable=True), tables)


@pytest.mark.parametrize(("sharpness", "underflows"), [(8, False), (60, True), (1000, True)])
@pytest.mark.slow
def test_136_items_with_sharp_rules(sharpness, underflows):
    single = random_potentials([136, 90], 4, 5, 1, sharpness=sharpness, dtype=torch.float32)
    assert (not scaled_chart(single).least > 1e-27) == underflows
    found = []
    for potentials, plain in ((single, False), (single.map(torch.Tensor.double), True)):
        potentials = potentials.map(lambda table: table.detach().requires_grad_())
        result = inside(potentials, plain=plain)
        marginals = result.marginals(differentiable=True)
        (second,) = torch.autograd.grad(marginals.square().sum(), potentials.binary)
        found.append([value.detach().float() for value in (result.log_z, marginals, second)])
    torch.testing.assert_close(found[0][1].sum((1, 2, 3)), torch.tensor([135.0, 89.0]), rtol=1e-4, atol=0)
    for fast, exact in zip(*found, strict=True):
        assert fast.isfinite().all()
        torch.testing.assert_close(fast, exact, rtol=1e-5, atol=5e-3)
    assert [len(tree) for tree in viterbi(single)] == [271, 179]


def test_136_items_have_the_value_that_counting_trees_gives():
    # One symbol of each kind, and four equally likely rules: every tree has the same probability.
    rules = torch.full((1, 1, 2, 2), math.log(1 / 4))
    emission = torch.full((1, 136, 1), -50.0)
    log_z = inside(Potentials(torch.zeros(1, 1), rules, emission, torch.tensor([136]))).log_z
    assert log_z.item() == pytest.approx(math.log(math.comb(270, 135) // 136) - 135 * math.log(4) - 136 * 50)


def test_impossible_rules_give_finite_gradients():
    potentials = random_potentials([4], 2, 2, 0)
    potentials.binary[:, 0, :2] = potentials.binary[:, 1, 2:, 2:] = -math.inf
    result = inside(potentials.map(torch.Tensor.requires_grad_))
    assert result.log_z.item() == pytest.approx(np.logaddexp.reduce(list(derivations(potentials).values())))
    assert (
        torch.autograd.grad(result.marginals(differentiable=True).square().sum(), potentials.binary)[0].isfinite().all()
    )


def test_a_lone_item_has_no_tree():
    for lengths in ([1], [1, 3]):
        potentials = random_potentials(lengths, 2, 2, 0)
        result = inside(potentials)
        assert (result.log_z[0], result.marginals()[0].abs().sum()) == (0, 0)
        assert viterbi(potentials)[0] == [(0, 1, 2 + potentials.emission[0, 0].argmax())]


def test_samples_follow_the_posterior():
    one = random_potentials([4], 2, 1, 3)
    draws = 20_000
    trees = derivations(one)
    torch.manual_seed(0)
    many = Potentials(one.root, one.binary, one.emission.expand(draws, -1, -1), one.lengths.expand(draws))
    counts = Counter(map(frozenset, sample_derivations(many)))
    log_z = np.logaddexp.reduce(list(trees.values()))
    assert counts.keys() <= trees.keys()
    assert max(abs(counts[tree] / draws - math.exp(score - log_z)) for tree, score in trees.items()) < 0.01


def test_generated_sequences_have_the_probability_that_the_inside_pass_gives():
    grammar = random_potentials([2], 2, 2, 5)
    draws = 6000
    lexicon = torch.tensor([[0.9, 0.1], [0.3, 0.7]], dtype=torch.float64).log()
    torch.manual_seed(0)

    def draw_children(parent):
        return divmod(draw(grammar.binary[0, parent].exp()), grammar.binary.shape[2])

    found = [generate(grammar.root[0].exp(), draw_children, lexicon.exp(), max_length=3) for _ in range(draws)]
    counts = Counter(tuple(words) for words, _ in filter(None, found))
    assert len(counts) == 12
    for words, count in counts.items():
        potentials = Potentials(grammar.root, grammar.binary, lexicon.T[list(words)][None], torch.tensor([len(words)]))
        assert count / draws == pytest.approx(inside(potentials).log_z.exp().item(), abs=0.012)
    for words, nodes in filter(None, found[:50]):
        assert frozenset(nodes) in derivations(random_potentials([len(words)], 2, 2, 0))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_gives_what_the_cpu_does():
    potentials = random_potentials([9, 4, 1], 3, 4, 0)
    on_gpu = potentials.map(torch.Tensor.cuda)
    torch.testing.assert_close(inside(on_gpu).marginals().cpu(), inside(potentials).marginals())
    assert viterbi(on_gpu) == viterbi(potentials)
    assert [len(tree) for tree in sample_derivations(on_gpu)] == [17, 7, 1]
