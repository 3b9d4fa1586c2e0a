"""What the orchestrator relies on, for every configuration of every built-in grid."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from models.baselines.config import BaselineConfig
from models.config import Inputs
from models.registry import FAMILIES
from orchestrator.spec.load import GRIDS, load_spec
from tests.models.vgnsl_support import sentences_of
from tests.support import demo

SPECS = [load_spec([f"grid={grid.stem}"]) for grid in sorted(GRIDS.glob("*.yaml"))]
CONFIGURATIONS = {f"{spec.settings.generate}-{own.name}": own for spec in SPECS for own in spec.with_stages()}
ROWS = [[4], [5, 6], [7, 3, 8], list(range(4, 30)), [9, 9, 9, 9], [9] * 7, [10, 20, 30, 40, 50]]
PARSERS = [name for name, own in CONFIGURATIONS.items() if "language" in own.model.abilities]
CPU = torch.device("cpu")


@pytest.fixture
def built(request, objects_split):
    configuration = CONFIGURATIONS[request.param]
    torch.manual_seed(0)
    if request.param.startswith("partit"):
        split, inputs = objects_split
    else:
        split, words = demo().corpus.split("train"), len(demo().corpus.vocabulary)
        inputs = Inputs(words, 64, torch.randn(words, 300).numpy())
    inputs = inputs.for_model(configuration.model)
    model = configuration.model.build(inputs)
    model.start(split, {})
    model.settle(split)
    return SimpleNamespace(configuration=configuration, inputs=inputs, model=model.eval(), split=split)


def assert_binary(spans, length):
    assert len(spans) == length - 1
    assert length == 1 or (0, length) in spans
    assert not any(a < c < b < d for a, b in spans for c, d in spans)


def test_every_family_is_covered():
    assert {configuration.family for configuration in CONFIGURATIONS.values()} == set(FAMILIES)


@pytest.mark.parametrize("built", PARSERS, indirect=True)
def test_each_parse_is_a_binary_tree_that_ignores_its_batch_mates(built):
    for row, spans in zip(ROWS, built.model.parse(sentences_of(ROWS)).spans(), strict=True):
        assert_binary(spans, len(row))
        assert built.model.parse(sentences_of([row])).spans() == [spans]


@pytest.mark.parametrize("built", PARSERS, indirect=True)
def test_stored_weights_parse_as_the_model_does(built):
    config = type(built.configuration.model).model_validate_json(built.configuration.model.model_dump_json())
    parser = config.load_parser(built.model.parser_weights(), Inputs.of_sizes(**built.inputs.sizes()))
    assert parser.parse(sentences_of(ROWS)) == built.model.parse(sentences_of(ROWS))


@pytest.mark.parametrize("built", [name for name in CONFIGURATIONS if name.startswith("partit")], indirect=True)
@torch.no_grad()
def test_a_prediction_has_what_the_abilities_promise_and_ignores_batch_mates(built):
    config, split = built.configuration.model, built.split
    whole = built.model.predict(split)
    outputs = {"language": [config.language_output], "vision": ["vision"], "retrieval": ["sentences", "objects"]}
    promised = {name for ability in config.abilities for name in outputs.get(ability, [ability])}
    assert promised <= {*whole.trees, *whole.arrays} <= {*promised, "language", "unbiased"}
    firsts = np.cumsum([0, *split.objects.counts])
    for row in range(0, len(split.sentences), 4):
        alone = built.model.predict(split.select(np.array([row])))
        for name, trees in alone.trees.items():
            assert trees.spans() == [whole.trees[name].spans()[row]]
            assert_binary(
                trees.spans()[0], (split.objects.counts if name == "vision" else split.sentences.lengths)[row]
            )
        for name, values in alone.arrays.items():
            own = slice(*firsts[row : row + 2]) if name == "clusters" else slice(row, row + 1)
            np.testing.assert_allclose(values, whole.arrays[name][own], atol=1e-5)


@pytest.mark.parametrize("built", CONFIGURATIONS, indirect=True)
def test_the_loss_reaches_every_parameter(built):
    if (settings := built.configuration.train) is None:
        assert not list(built.model.parameters())
        return
    next(built.model.train().losses(built.split, settings, seed=0, device=CPU))["loss"].backward()
    for name, parameter in built.model.named_parameters():
        assert not parameter.requires_grad or parameter.grad.to_dense().isfinite().all(), name


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("built", [name for name in CONFIGURATIONS if name.startswith("partit")], indirect=True)
def test_a_model_trains_and_predicts_on_cuda(built):
    model = built.model.cuda()
    if settings := built.configuration.train:
        for losses in islice(model.train().losses(built.split, settings, seed=0, device=torch.device("cuda")), 2):
            losses["loss"].backward()
            assert losses["loss"].isfinite()
    with torch.no_grad():
        assert all(
            len(trees) == len(built.split.sentences) for trees in model.eval().predict(built.split).trees.values()
        )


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
