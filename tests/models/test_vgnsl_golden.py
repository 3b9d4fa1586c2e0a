"""Every form against values that the authors' programs computed."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from data_pipelines.trees import format_trees
from models.config import Inputs
from models.vgnsl import plain
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.merging import Layout
from tests.models.vgnsl_support import batch_of, compiled_objective, fast_objective, gradients, sentences_of

GOLDEN = Path(__file__).with_name("golden")
CASES = sorted(path.stem for path in GOLDEN.glob("*.json"))
OUR_NAMES = {
    "embedding": "embedding.weight",
    "image_weight": "image.weight",
    "image_bias": "image.bias",
    "score_hidden_weight": "scorer.hidden.weight",
    "score_hidden_bias": "scorer.hidden.bias",
    "score_out_weight": "scorer.out.weight",
    "score_weight": "scorer.weight",
    "bottleneck_hidden_weight": "bottleneck.0.weight",
    "bottleneck_hidden_bias": "bottleneck.0.bias",
    "bottleneck_out_weight": "bottleneck.2.weight",
}


def load(name):
    case = json.loads((GOLDEN / f"{name}.json").read_text())
    given = case["config"]
    weights = dict(case["weights"])
    frozen = weights.pop("embedding_frozen", None)
    parts = {"hi": given["head_initial"], "fasttext": frozen, "noimgnorm": not given["normalize_images"]}
    width, features = np.shape(weights["image_weight"])
    config = VGNSLConfig(
        embedding_size=width,
        dim=given["dim"] or width,
        score=given["score"],
        combine=given["combine"],
        setting="_".join(part for part, present in parts.items() if present) or "basic",
        scorer_hidden=len(weights.get("score_hidden_bias", [0])),
        bottleneck_hidden=len(weights.get("bottleneck_hidden_bias", [0])),
    )
    assert (config.name, config.margin, config.head_initial) == (name, given["margin"], given["head_initial"])
    model = config.build(Inputs(len(weights["embedding"]), features, frozen and np.float32(frozen)))
    if config.score in ("m", "mhi"):  # fixed weights must be ours, not the file's
        assert model.network.scorer.weight.tolist() == weights["score_weight"]
    model.network.load_state_dict({OUR_NAMES[key]: torch.tensor(value) for key, value in weights.items()})
    return case, model


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.detach().numpy(), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("form", ["compiled", "fast", "plain"])
@pytest.mark.parametrize("name", CASES)
def test_golden_losses_and_gradients(name, form):
    case, model = load(name)
    images = torch.tensor(case["images"])
    expected = case["expected"]
    if form != "plain":
        batch = batch_of([row[1:-1] for row in case["tokens"]], images)
        objective = (fast_objective if form == "fast" else compiled_objective)(model.network, batch, case["merges"])
    else:
        objective = plain.objective(model.network, list(map(torch.tensor, case["tokens"])), images, case["merges"])

    for row, merges in enumerate(case["merges"]):
        assert_close(objective.log_probs[row, : len(merges)], expected["merge_log_probs"][row])
        assert_close(objective.rewards[row, : len(merges)], expected["rewards"][row])
    assert_close(objective.reinforce, expected["reinforce_loss"])
    assert_close(objective.matching, expected["matching_loss"])
    assert_close(objective.loss, expected["loss"])
    ours = gradients(model.network, objective.loss)
    assert set(ours) == {OUR_NAMES[key] for key in expected["gradients"]}
    for key, gradient in expected["gradients"].items():
        assert_close(ours[OUR_NAMES[key]], gradient)


@pytest.mark.parametrize("name", CASES)
def test_golden_greedy_trees(name):
    case, model = load(name)
    rows = [row[1:-1] for row in case["tokens"]]
    expected = case["expected"]
    captions = [" ".join(f"w{word}" for word in row) for row in rows]
    assert format_trees(captions, model.parse(sentences_of(rows))) == expected["greedy_trees"]

    batch = batch_of(rows, None)
    layout = Layout(batch.tokens, batch.lengths)
    positions = layout.by_sentence(model.parser().merges(layout).position[:, 0]).tolist()
    for words, fast_merges, merges in zip(case["tokens"], positions, expected["greedy_merges"], strict=True):
        assert fast_merges[: len(merges)] == merges
        assert [merge.position for merge in plain.parse(model.network, torch.tensor(words))] == merges
