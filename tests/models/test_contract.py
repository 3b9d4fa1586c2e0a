"""The contract holds for every configuration of every built-in grid, and fails for each way to break it."""

import random
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from typing import ClassVar

import numpy as np
import pytest
import torch
from pydantic import field_serializer

from data_pipelines.brackets import Brackets
from docs.example.concrete_parser import ConcreteConfig, ConcreteParser, split
from models.api import Prediction
from models.baselines.config import BaselineConfig
from models.config import Inputs
from models.contract import ContractError, check_model
from models.registry import FAMILIES
from models.samples import sample_for
from orchestrator.spec.load import GRIDS, load_spec
from tests.models.vgnsl_support import sentences_of
from tests.support import ROOT

SPECS = [load_spec([f"grid={grid.stem}"]) for grid in sorted(GRIDS.glob("*.yaml"))]
CONFIGURATIONS = {f"{spec.settings.generate}-{row.name}": row for spec in SPECS for row in spec.with_stages()}


def test_every_family_is_covered():
    assert {configuration.family for configuration in CONFIGURATIONS.values()} == set(FAMILIES)


@pytest.mark.parametrize("name", CONFIGURATIONS)
@pytest.mark.slow
def test_a_built_in_configuration_keeps_the_contract(name, objects_split):
    config = CONFIGURATIONS[name].model
    check_model(config, sample_for(config, objects=False) if name.startswith("captions") else objects_split)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["partit-vlgrammar", "partit-resnet_bert"])
def test_a_model_of_objects_is_checked_without_data(name):
    check_model(CONFIGURATIONS[name].model)


@pytest.mark.slow
def test_it_needs_neither_pytest_nor_ray():
    script = "from models.contract import check_model; check_model('baseline'); import sys; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"pytest", "ray", "mlflow", "orchestrator"} & set(imported.stdout.split())


def broken(config=(), **methods):
    """The example, with some of its model's methods, or of its config's members, replaced."""
    model = type("Broken", (ConcreteParser,), methods)
    members = {"__module__": __name__, "build": lambda self, inputs: model(self, inputs), **dict(config)}
    return type("BrokenConfig", (ConcreteConfig,), members)


def trees_by(score):
    def parse(self, sentences):
        rows = [sentences[row].tolist() for row in range(len(sentences))]
        return Brackets.from_spans(sentences.lengths, [split([score(self, rows, w) for w in row], 0) for row in rows])

    return parse


def with_members(**makers):
    def init(self, config, inputs):
        ConcreteParser.__init__(self, config, inputs)
        for name, make in makers.items():
            setattr(self, name, make())

    return init


def loss_of(change):
    return lambda self, batch: change(self, ConcreteParser.loss(self, batch)["loss"])


def flat(self, sentences):
    return Brackets.from_spans(sentences.lengths, [[(0, length)] for length in sentences.lengths])


def crossing(self, sentences):
    spans = [[(0, length), *((word, word + 2) for word in range(length - 2))] for length in sentences.lengths]
    return Brackets.from_spans(sentences.lengths, spans)


def centred(self, split):
    lengths = split.sentences.lengths
    return replace(ConcreteParser.predict(self, split), arrays={"sentences": (lengths - lengths.mean())[:, None]})


def shaped_by_size(self, split):
    return Prediction({"language": trees_by(lambda _, rows, word: word * (len(rows) - 2))(self, split.sentences)})


class Rounded(ConcreteConfig):
    @field_serializer("sparsity", when_used="json")
    def _rounded(self, value):
        return round(value)


class Listed(ConcreteConfig):
    sizes: list[int] = [1]  # noqa: RUF012


class Untrained(ConcreteConfig):
    training: ClassVar[None] = None


BREACHES = {
    "expected a ModelConfig": dict,
    "name must be a property that returns text": broken({"name": property(lambda self: None)}),
    "the setting sizes must be of a type that cannot change": Listed,
    "must come back from JSON": Rounded,
    "BrokenConfig: never": broken({"conflict": lambda self, inputs=None: "never"}),
    "build must return a models.api.Model, not Linear": broken({"build": lambda *_: torch.nn.Linear(1, 1)}),
    "Broken must define parse": broken(parse=ConcreteParser.__base__.parse),
    "Broken must define loss": broken(loss=ConcreteParser.__base__.loss),
    "no parameter to train": broken(parameters=lambda self: iter(())),
    "extra differs for one seed": broken(
        __init__=with_members(extra=lambda: torch.nn.Parameter(torch.tensor(random.random())))
    ),
    "parse must return Brackets, not list": broken(parse=lambda self, sentences: []),
    "a tree for each of the 7": broken(
        parse=lambda self, sentences: ConcreteParser.parse(self, sentences.select(np.arange(2)))
    ),
    r"must be binary.*has \[\(0, 3\)\]": broken(parse=flat),
    r"must be binary: 26 items": broken(parse=crossing),
    "parse must not depend on chance": broken(parse=trees_by(lambda *_: torch.rand(1).item())),
    "parse must not depend on the other sentences": broken(parse=trees_by(lambda _, rows, w: w * (len(rows) - 2))),
    "load_parser must parse as the model does": broken(
        __init__=with_members(scores=lambda: torch.rand(60)), parse=trees_by(lambda self, _, word: self.scores[word])
    ),
    "that stored weights parse as the model does: .*Missing.*background": broken(
        parser_weights=lambda self: {"looks": self.looks}
    ),
    "predict must return a models.api.Prediction": broken(predict=lambda self, split: {}),
    "predict must give 'other'": broken({"language_output": property(lambda self: "other")}),
    "predict must give 'vision'": broken(
        {"abilities": property(lambda self: ("language", "vision")), "conflict": lambda self, inputs=None: None},
        loss=lambda self, batch: {"loss": self.looks.sum() + self.background.sum()},
    ),
    "alone gets other 'language' trees": broken(predict=shaped_by_size),
    "alone gets other 'sentences'": broken(predict=centred),
    "must have no parameters": Untrained,
    "a dict with the key 'loss', not Tensor": broken(loss=loss_of(lambda self, loss: loss)),
    "not one with the keys": broken(loss=loss_of(lambda self, loss: {"total": loss})),
    "'size' as a tensor of one number, not int": broken(loss=loss_of(lambda self, loss: {"loss": loss, "size": 3})),
    r"not one of shape \[2\]": broken(loss=loss_of(lambda self, loss: {"loss": loss.expand(2)})),
    "loss must be finite, and is inf": broken(loss=loss_of(lambda self, loss: {"loss": loss / 0})),
    "depends on no parameter": broken(loss=loss_of(lambda self, loss: {"loss": loss.detach()})),
    "misses background": broken(loss=lambda self, batch: {"loss": self.looks.sum()}),
    "gradient of background must be finite": broken(
        loss=loss_of(lambda self, loss: {"loss": loss + self.background.sqrt().sum()})
    ),
    "loss must draw only from torch's": broken(loss=loss_of(lambda self, loss: {"loss": loss + random.random()})),
    r"that the loss reaches every parameter: KeyError: 'x' \(.*test_contract.py, line": broken(
        loss=lambda self, batch: {}["x"]
    ),
}


def test_the_model_that_is_broken_below_is_sound_and_the_callers_random_stream_is_left_alone():
    before = torch.get_rng_state()
    check_model(broken())
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("message", BREACHES)
def test_a_breach_is_named(message):
    with pytest.raises(ContractError, match=message):
        check_model(BREACHES[message])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", [name for name in CONFIGURATIONS if name.startswith("partit")])
def test_a_model_trains_and_predicts_on_cuda(name, objects_split):
    configuration = CONFIGURATIONS[name]
    train, inputs = objects_split
    model = configuration.model.build(inputs.for_model(configuration.model))
    model.start(train, {})
    model.settle(train)
    model.cuda()
    if settings := configuration.train:
        for losses in islice(model.train().losses(train, settings, seed=0, device=torch.device("cuda")), 2):
            losses["loss"].backward()
            assert losses["loss"].isfinite()
    with torch.no_grad():
        assert all(len(trees) == len(train.sentences) for trees in model.eval().predict(train).trees.values())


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
