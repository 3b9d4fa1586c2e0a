"""What the orchestrator relies on, for every configuration of every built-in grid."""

import numpy as np
import pytest
import torch

from data_pipelines.batching import shuffled_batches
from models.baselines.config import BaselineConfig
from models.config import Inputs
from models.registry import FAMILIES
from orchestrator.spec.load import GRIDS, load_spec
from tests.models.vgnsl_support import sentences_of
from tests.support import demo

CONFIGURATIONS = {
    configuration.name: configuration
    for grid in sorted(GRIDS.glob("*.yaml"))
    for configuration in load_spec([f"grid={grid.stem}"]).configurations
}
ROWS = [[4], [5, 6], [7, 3, 8], list(range(4, 30)), [9, 9, 9, 9], [10, 20, 30, 40, 50]]


@pytest.fixture(params=CONFIGURATIONS)
def built(request):
    configuration, words = CONFIGURATIONS[request.param], len(demo().corpus.vocabulary)
    torch.manual_seed(0)
    inputs = Inputs(words, 64, torch.randn(words, 300).numpy()).for_model(configuration.model)
    return configuration, inputs, configuration.model.build(inputs)


def test_every_family_is_covered():
    assert {configuration.family for configuration in CONFIGURATIONS.values()} == set(FAMILIES)


def test_each_parse_is_a_binary_tree_that_ignores_its_batch_mates(built):
    model = built[2].eval()
    for row, spans in zip(ROWS, model.parse(sentences_of(ROWS)).spans(), strict=True):
        assert len(spans) == len(row) - 1
        assert len(row) == 1 or (0, len(row)) in spans
        assert not any(a < c < b < d for a, b in spans for c, d in spans)
        assert model.parse(sentences_of([row])).spans() == [spans]


def test_stored_weights_parse_as_the_model_does(built):
    configuration, inputs, model = built
    config = type(configuration.model).model_validate_json(configuration.model.model_dump_json())
    parser = config.load_parser(model.parser_weights(), Inputs.of_sizes(**inputs.sizes()))
    assert parser.parse(sentences_of(ROWS)) == model.eval().parse(sentences_of(ROWS))


def test_the_loss_reaches_every_parameter(built):
    configuration, _, model = built
    if configuration.train is None:
        assert not list(model.parameters())
        return
    batch = next(shuffled_batches(demo().corpus.split("train"), size=32, seed=0, device="cpu"))
    model.loss(batch)["loss"].backward()
    for name, parameter in model.named_parameters():
        assert parameter.grad.to_dense().isfinite().all(), name


@pytest.mark.parametrize(
    ("shape", "spans"),
    [
        ("left_branching", [(0, 2), (0, 3), (0, 4), (0, 5)]),
        ("right_branching", [(0, 5), (1, 5), (2, 5), (3, 5)]),
        ("balanced", [(0, 2), (0, 3), (0, 5), (3, 5)]),
    ],
)
def test_baseline_shapes(shape, spans):
    assert BaselineConfig(shape=shape).build(Inputs(9, 1)).parse(sentences_of([np.arange(5)])).spans() == [spans]
