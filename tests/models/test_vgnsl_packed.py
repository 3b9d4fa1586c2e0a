"""The form that trains several seeds at once, against the plain one and the golden values."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.corpus import Images, Split
from data_pipelines.sentences import MAX_WORDS
from models.vgnsl import plain
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.merging import Layout, sampler
from models.vgnsl.packed.batches import bucket
from tests.models.test_vgnsl_fast import FEATURES, WIDTH, WORDS, batches, build, configs, marked
from tests.models.test_vgnsl_golden import CASES, OUR_NAMES, assert_close, load
from tests.models.vgnsl_support import batch_of, gradients, sentences_of


def pack_of(model, rows, images, batch_size):
    return model.pack(Split(sentences_of(rows), Images(images.numpy(), np.arange(len(rows)))), batch_size)


def packed_objective(models, captions, images, positions):
    """For each model, on its own captions with the given merges: the terms, the losses and the gradients."""
    ends = np.cumsum([len(rows) for rows in captions])
    pack = pack_of(models[0], [row for rows in captions for row in rows], torch.cat(images), 7)
    seed_rows = np.split(np.arange(ends[-1]), ends[:-1])
    ordered, uniform = pack.draw(seed_rows, [torch.Generator() for _ in models])
    for seed, (rows, paths) in enumerate(zip(captions, positions, strict=True)):
        batch = batch_of(rows, None)
        layout = Layout(batch.tokens, batch.lengths)
        for merge, (row, step) in enumerate(zip(layout.order[layout.sentence], layout.step, strict=True)):
            uniform[seed, merge, paths[row][step]] = 1  # infinite noise
    each = [model.network.state_dict() for model in models]
    weights = {name: torch.stack([state[name] for state in each]).requires_grad_() for name in each[0]}
    terms = pack.terms(weights, pack.split.batches(ordered, uniform))
    losses = pack.losses(weights, (ordered, uniform))
    losses["loss"].sum().backward()
    for seed, rows in enumerate(captions):
        places = [(ordered[seed].tolist().index(row), -len(rows[at]) - 1) for at, row in enumerate(seed_rows[seed])]
        yield (
            {name: [term[seed, at, first:] for at, first in places] for name, term in terms._asdict().items()},
            {name: values[seed] for name, values in losses.items()},
            {name: weights[name].grad[seed] for name, _ in models[seed].network.named_parameters()},
        )


@pytest.mark.slow
@settings(max_examples=30)
@given(configs.filter(lambda config: config.trains_together), st.lists(batches, min_size=1, max_size=3))
def test_each_seeds_objective_and_gradients_equal_plain(config, captions):
    models = [build(config, seed).double() for seed in range(len(captions))]
    images = [torch.randn(len(rows), FEATURES, dtype=torch.float64) for rows in captions]
    positions = [
        [[int(torch.randint(pairs, ())) for pairs in range(len(row) + 1, 0, -1)] for row in rows] for rows in captions
    ]
    for seed, (terms, losses, ours) in enumerate(packed_objective(models, captions, images, positions)):
        network = models[seed].network
        rows = captions[seed]
        network.frozen = models[0].network.frozen
        reference = plain.objective(network, list(map(marked, rows)), images[seed], positions[seed])
        for name in ("log_probs", "rewards"):
            expected = [values[: len(row) + 1] for values, row in zip(getattr(reference, name), rows, strict=True)]
            torch.testing.assert_close(terms[name], expected)
        torch.testing.assert_close(losses["loss"], reference.loss)
        torch.testing.assert_close(ours, gradients(network, reference.loss))


@pytest.mark.parametrize("name", CASES)
def test_golden_losses_and_gradients(name):
    case, model = load(name)
    rows = [row[1:-1] for row in case["tokens"]]
    expected = case["expected"]
    ((terms, losses, ours),) = packed_objective([model], [rows], [torch.tensor(case["images"])], [case["merges"]])
    for row in range(len(rows)):
        assert_close(terms["log_probs"][row], expected["merge_log_probs"][row])
        assert_close(terms["rewards"][row], expected["rewards"][row])
    for key in ("loss", "matching_loss", "reinforce_loss"):
        assert_close(losses[key], expected[key])
    for key, gradient in expected["gradients"].items():
        assert_close(ours[OUR_NAMES[key]], gradient)


def test_each_seed_has_the_noise_that_it_would_draw_alone():
    rows = [[4, 5, 6], [7], [8, 9, 10], [4] * 9, [5, 6]]
    seed_rows = [np.array([2, 1, 0]), np.array([4, 3])]
    split = pack_of(build(VGNSLConfig(embedding_size=WIDTH)), rows, torch.zeros(len(rows), FEATURES), 3).split
    noise = split.batches(*split.draw(seed_rows, [torch.Generator().manual_seed(seed) for seed in range(2)])).noise
    for seed, chosen in enumerate(seed_rows):
        batch = batch_of([rows[row] for row in chosen], None)
        layout = Layout(batch.tokens, batch.lengths)
        torch.manual_seed(seed)
        choose = sampler(layout)
        for level in layout.levels:
            ours = noise[seed, : level.sentences, 1 - level.items, : level.items - 1]
            for scores in torch.randn(20, *ours.shape):
                assert choose(level, scores).tolist() == (scores + ours).argmax(1).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, WIDTH])
def test_the_deepest_tree_keeps_its_gradient_in_single_precision(dim):
    model = build(VGNSLConfig(embedding_size=WIDTH, dim=dim, setting="hi"))
    rows = [torch.randint(3, WORDS, (MAX_WORDS,)).tolist(), [4, 5]]
    images = torch.randn(2, FEATURES)
    positions = [[0] * (len(row) + 1) for row in rows]
    ((_, _, ours),) = packed_objective([model], [rows], [images], [positions])
    reference = plain.objective(model.network, list(map(marked, rows)), images, positions)
    torch.testing.assert_close(ours, gradients(model.network, reference.loss), atol=1e-4, rtol=1e-4)


def test_a_variant_without_a_packed_form_is_refused():
    model = build(VGNSLConfig(embedding_size=WIDTH, dim=2, combine="normalized_sum"))
    with pytest.raises(ValueError, match="no packed form"):
        pack_of(model, [[4]], torch.zeros(1, FEATURES), 1)


def test_a_few_widths_serve_all_captions():
    assert sorted({bucket(width) for width in range(21, 65)}) == [24, 28, 32, 40, 48, 56, 64]
    assert all(width <= bucket(width) <= 1.25 * width for width in range(12, 254))
