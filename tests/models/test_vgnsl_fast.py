"""The fast and compiled forms against the plain one, beyond the golden cases."""

import subprocess
import sys
from collections import Counter
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.sentences import END, START
from models.config import Inputs
from models.vgnsl import fast, plain
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.merging import Layout, merge_all, sampler
from models.vgnsl.nodes import TagNodes
from tests.models.vgnsl_support import batch_of, compiled_objective, fast_objective, gradients, sentences_of

WORDS = 12
FEATURES = 5
WIDTH = 8
configs = st.builds(
    VGNSLConfig,
    embedding_size=st.just(WIDTH),
    dim=st.sampled_from([1, 3, WIDTH]),
    score=st.sampled_from(["mlp", "ws", "m", "mhi"]),
    combine=st.sampled_from(["normalized_sum", "mean", "max"]),
    setting=st.sampled_from(["basic", "hi", "hi_fasttext_noimgnorm"]),
).filter(lambda config: not config.conflict()) | st.just(VGNSLConfig(embedding_size=WIDTH, setting="hi_fasttext"))
compiled_configs = configs.filter(fast.has_compiled_form)
batches = st.lists(st.lists(st.integers(3, WORDS - 1), min_size=1, max_size=9), min_size=1, max_size=6)


def build(config, seed=0):
    torch.manual_seed(seed)
    return config.build(Inputs(WORDS, FEATURES, torch.randn(WORDS, 3).numpy()).for_model(config))


def marked(row):
    return torch.tensor([START, *row, END])


@pytest.mark.slow
@given(configs, batches, st.integers(0, 1000))
def test_fast_objective_and_gradients_equal_plain(config, rows, seed):
    network = build(config, seed).double().network
    images = torch.randn(len(rows), FEATURES, dtype=torch.float64)
    positions = [[int(torch.randint(pairs, ())) for pairs in range(len(row) + 1, 0, -1)] for row in rows]
    ours = fast_objective(network, batch_of(rows, images), positions)
    reference = plain.objective(network, list(map(marked, rows)), images, positions)
    torch.testing.assert_close(vars(ours), vars(reference))
    torch.testing.assert_close(gradients(network, ours.loss), gradients(network, reference.loss))


@given(configs, batches, st.integers(0, 1000))
def test_greedy_merges_equal_plain(config, rows, seed):
    # With a word repeated, pairs can tie in exact arithmetic, and the two forms round differently.
    rows = [list(dict.fromkeys(row)) for row in rows]
    model = build(config, seed).double()
    batch = batch_of(rows, None)
    layout = Layout(batch.tokens, batch.lengths)
    ours = layout.by_sentence(model.parser().merges(layout).position[:, 0]).tolist()
    for row, positions in zip(rows, ours, strict=True):
        assert positions[: len(row) + 1] == [merge.position for merge in plain.parse(model.network, marked(row))]


@given(compiled_configs, batches, st.integers(0, 1000))
@pytest.mark.slow
def test_compiled_objective_and_gradients_equal_plain(config, rows, seed):
    network = build(config, seed).double().network
    images = torch.randn(len(rows), FEATURES, dtype=torch.float64)
    positions = [[int(torch.randint(pairs, ())) for pairs in range(len(row) + 1, 0, -1)] for row in rows]
    ours = compiled_objective(network, batch_of(rows, images), positions)
    reference = plain.objective(network, list(map(marked, rows)), images, positions)
    torch.testing.assert_close(vars(ours), vars(reference))
    # Most rewards are zero, and would hide a fault in the gradient of their merges.
    weights = torch.randn_like(ours.log_probs)
    found, expected = (gradients(network, form.loss + (weights * form.log_probs).sum()) for form in (ours, reference))
    torch.testing.assert_close(found, expected)


@pytest.mark.slow
@given(configs, st.integers(0, 1000))
def test_a_seed_samples_the_same_trees_with_and_without_numba(config, seed):
    pytest.importorskip("numba")
    network = build(config, seed).double().network
    rows = [torch.randint(3, WORDS, (length,)).tolist() for length in torch.randint(1, 30, (40,))]
    batch = batch_of(rows, torch.randn(len(rows), FEATURES, dtype=torch.float64))

    def outcome():
        torch.manual_seed(seed)
        objective = fast.objective(network, batch)
        return vars(objective), gradients(network, objective.loss), torch.rand(3)

    compiled = outcome()
    with mock.patch("models.jit.has_numba", return_value=False):
        torch.testing.assert_close(compiled, outcome())


@pytest.mark.parametrize("config", [VGNSLConfig(), VGNSLConfig(dim=2), VGNSLConfig(dim=1, score="m", combine="max")])
def test_the_papers_models_train_in_the_compiled_form(config, monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.delattr(fast, "merge_all")
    assert build(config).loss(batch_of([[4, 5, 6], [7, 8]], torch.randn(2, FEATURES)))["loss"].isfinite()


@pytest.mark.slow
def test_training_needs_no_numba():
    script = """
import sys
sys.modules["numba"] = None
import torch
from data_pipelines.batching import Batch
from models.config import Inputs
from models.vgnsl.config import VGNSLConfig
from orchestrator.training.optimiser import Optimiser
model = VGNSLConfig().build(Inputs(9, 3))
batch = Batch(torch.tensor([[4, 5], [6, 7]]), torch.tensor([2, 2]), torch.randn(2, 3))
Optimiser(model, VGNSLConfig.training).step(model.loss(batch)["loss"])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_mlp_sees_more_of_a_narrow_tag_than_its_sign():
    scorer = build(VGNSLConfig(dim=1, score="mlp")).network.scorer
    tags = torch.tensor([[1.0], [2.0]])
    assert len(scorer(tags, tags).unique()) == 2


def test_a_tie_goes_to_the_leftmost_pair():
    config = VGNSLConfig(dim=1, score="m", combine="max")
    parser = config.load_parser({"tags": torch.ones(WORDS, 1), "scorer.weight": torch.ones(1, 2)}, None)
    assert parser.parse(sentences_of([[4, 5, 6, 7]])).spans() == [[(0, 2), (0, 3), (0, 4)]]


@pytest.mark.parametrize("seed", range(5))
def test_the_original_parses_a_repeated_word_alike_in_any_batch(seed):
    model = build(VGNSLConfig(), seed)
    rows = [[word] * length for word in range(4, WORDS) for length in (3, 4, 7)]
    assert model.parse(sentences_of(rows)).spans() == [model.parse(sentences_of([row])).spans()[0] for row in rows]


def test_merges_are_sampled_from_the_softmax():
    network = build(VGNSLConfig(embedding_size=WIDTH, dim=1, score="mhi")).network
    row = [4, 5, 6]
    draws = 20_000
    batch = batch_of([row] * draws, None)
    layout = Layout(batch.tokens, batch.lengths)
    nodes = TagNodes(layout, network.tag(network.embed(layout.words)), network.scorer, "mean")
    first = Counter(merge_all(layout, nodes, sampler(layout)).position[:draws, 0].tolist())
    expected = [plain.parse(network, marked(row), [at, 0, 0, 0])[0].log_prob.exp().item() for at in range(4)]
    assert max(expected) > 2 * min(expected)
    assert [first[at] / draws for at in range(4)] == pytest.approx(expected, abs=0.015)


def test_training_uses_the_fast_objective():
    model = build(VGNSLConfig(embedding_size=WIDTH))
    batch = batch_of([[4, 5, 6], [7, 8]], torch.randn(2, FEATURES))
    torch.manual_seed(1)
    trained_on = model.loss(batch)["loss"]
    torch.manual_seed(1)
    assert trained_on == fast.objective(model.network, batch).loss


def test_the_papers_mhi_gives_the_same_trees_from_flatter_scores():
    release, paper = (
        build(VGNSLConfig(embedding_size=WIDTH, dim=1, score="mhi", combine="max", mhi_form=form))
        for form in ("release", "paper")
    )
    torch.testing.assert_close(paper.network.scorer.weight * 21, release.network.scorer.weight)
    sentences = sentences_of([np.arange(3, 12), np.arange(11, 4, -1)])
    assert paper.parse(sentences) == release.parse(sentences)


def test_a_one_dimensional_parser_is_a_number_for_each_word():
    weights = VGNSLConfig(dim=1, score="mhi").build(Inputs(10_000, 4)).parser_weights()
    assert sum(tensor.nbytes for tensor in weights.values()) == 40_008


@pytest.mark.parametrize("dim", [1, WIDTH])
def test_no_tensor_is_made_on_the_default_device(dim, monkeypatch):
    """What would break on a GPU breaks here too: a tensor made without its device lands on `meta`."""
    monkeypatch.setattr("models.jit.has_numba", lambda: False)
    model = build(VGNSLConfig(embedding_size=WIDTH, dim=dim))
    rows = [[4, 5, 6], [7, 8]]
    batch = batch_of(rows, torch.randn(2, FEATURES))
    expected = model.parse(sentences_of(rows))
    with torch.device("meta"):
        loss = model.loss(batch)["loss"]
        loss.backward()
        assert model.parse(sentences_of(rows)) == expected
    assert loss.isfinite()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("dim", [1, WIDTH])
def test_cuda_equals_cpu(dim):
    model = build(VGNSLConfig(embedding_size=WIDTH, dim=dim, setting="hi"))
    rows = [[4, 5, 6], [7, 8]]
    positions = [[2, 1, 0, 0], [1, 1, 0]]
    batch = batch_of(rows, torch.randn(2, FEATURES))
    expected = gradients(model.network, fast_objective(model.network, batch, positions).loss)
    trees = model.parse(sentences_of(rows))
    model.zero_grad()
    model.cuda()
    batch = type(batch)(batch.tokens.cuda(), batch.lengths, batch.images.cuda())
    found = gradients(model.network, fast_objective(model.network, batch, positions).loss)
    torch.testing.assert_close(found, expected, check_device=False, atol=1e-5, rtol=1e-4)
    assert model.parse(sentences_of(rows)) == trees
