"""The work of each row, at the authors' sizes, which are the models' defaults."""

import math
from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor, nn

from models.config import ModelConfig
from models.nn.part_encoder import PartEncoder
from models.nn.settings import EncoderConfig
from models.registry import config_class
from models.structs.inside import inside
from models.structs.low_rank import LowRankPotentials, LowRankRules, log_partition
from models.structs.potentials import Potentials
from orchestrator.run.bench.samples import PART_TYPES, PARTIT_VOCABULARY, WORDS, Sample, objects
from orchestrator.training.optimiser import Optimiser

Work = Iterator[None]
"""An iterator that runs one step for each item. The first item also does the set-up."""

_SENTENCES = 8
_NONTERMINALS = 20
_PRETERMINALS = 30
_PART_FEATURES = 512
_LOW_RANK_SENTENCES = 16
_MANY_NONTERMINALS = 250
_MANY_PRETERMINALS = 500
_RANK = 250
SIZES = (
    f"{_NONTERMINALS} nonterminals, {_PRETERMINALS} preterminals, {PARTIT_VOCABULARY:,} words, z of 64, symbols of "
    f"256, embeddings and BiLSTMs of 512; 10 nonterminals, {PART_TYPES} types and {_PART_FEATURES} features of parts. "
    f"Low rank: {_MANY_NONTERMINALS} nonterminals and {_MANY_PRETERMINALS} preterminals"
)


class _GivenFeatures(PartEncoder):
    """An encoder that takes a part's first pixels as its features. They get a gradient, as the ResNet's would."""

    def __init__(self) -> None:
        nn.Module.__init__(self)
        self.size = _PART_FEATURES

    def forward(self, images: Tensor) -> Tensor:
        return images.flatten(1)[:, : self.size].requires_grad_()


class _FromPartFeatures(EncoderConfig):
    def build_encoder(self) -> PartEncoder:
        return _GivenFeatures()


def _training(config: ModelConfig, sample: Sample, device: torch.device) -> Work:
    settings = config.training
    assert settings
    model = config.build(sample.inputs).to(device)
    model.start(sample.split, {})
    optimiser = Optimiser(model.train(), settings)
    optimiser.start_epoch(1)
    for seed in count():
        for losses in model.losses(sample.split, settings, seed=seed, device=device):
            optimiser.step(losses["loss"])
            yield


def _inside(device: torch.device) -> Work:
    symbols = _NONTERMINALS + _PRETERMINALS
    root = torch.randn(_SENTENCES, _NONTERMINALS).log_softmax(1)
    binary = torch.randn(_SENTENCES, _NONTERMINALS, symbols**2).log_softmax(2).unflatten(2, (symbols, symbols))
    emission = torch.randn(_SENTENCES, PARTIT_VOCABULARY, _PRETERMINALS).log_softmax(1)[:, :WORDS].contiguous()
    tables = [table.to(device).requires_grad_() for table in (root, binary, emission)]
    potentials = Potentials(tables[0], tables[1], tables[2], torch.full((_SENTENCES,), WORDS))
    while True:
        torch.autograd.grad(inside(potentials).log_z.sum(), tables)
        yield


def _low_rank_inside(device: torch.device) -> Work:
    """Go from the four tables of log probabilities to their gradients, so that the products of rules are timed too."""
    root = torch.randn(_MANY_NONTERMINALS).log_softmax(0)
    parents = torch.randn(_MANY_NONTERMINALS, _RANK).log_softmax(1)
    children = torch.randn(_MANY_NONTERMINALS + _MANY_PRETERMINALS, 2 * _RANK).log_softmax(0)
    lexicon = torch.randn(PARTIT_VOCABULARY, _MANY_PRETERMINALS).log_softmax(0)
    distinct, words = torch.randint(PARTIT_VOCABULARY, (_LOW_RANK_SENTENCES, WORDS)).unique(return_inverse=True)
    emission = lexicon[distinct]
    tables = [table.to(device).requires_grad_() for table in (root, parents, children, emission)]
    while True:
        rules = LowRankRules.of(*(table.exp() for table in tables[:3]))
        potentials = LowRankPotentials(rules, tables[3], words.to(device), torch.full((_LOW_RANK_SENTENCES,), WORDS))
        torch.autograd.grad(log_partition(potentials).sum(), tables)
        yield


def works(captions: Sample, device: torch.device) -> dict[str, Work]:
    """Return the work to time, by the name of its row."""
    vgnsl = config_class("vgnsl")
    joint = type("FromPartFeatures", (_FromPartFeatures, config_class("vlgrammar")), {"__module__": __name__})
    return {
        "vgnsl_original": _training(vgnsl(), captions, device),
        "vgnsl_1d": _training(vgnsl.model_validate({"dim": 1, "score": "ws", "combine": "mean"}), captions, device),
        "inside": _inside(device),
        "low_rank_inside": _low_rank_inside(device),
        "cpcfg": _training(config_class("pcfg")(), objects(part_side=None), device),
        "vlgrammar": _training(joint(), objects(part_side=math.ceil(_PART_FEATURES**0.5)), device),
    }
