"""The compiled loss of a normalised low-rank PCFG, against the plain one."""

import copy

import pytest
import torch
from torch import nn

from data_pipelines.batching import Batch
from models.config import Inputs
from models.low_rank.compiled.loss import compiled_loss
from models.low_rank.config import LowRankConfig
from models.low_rank.model import LowRankPCFG

WORDS = 30
CONFIG = LowRankConfig(nonterminals=5, preterminals=7, rank=6, symbol_size=20, normalised=True, max_words=25)


def model_of(kind=LowRankPCFG):
    torch.manual_seed(0)
    model = kind(CONFIG, Inputs(WORDS, 0))
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)  # no gain stays at 1
    return model


def batch_of(lengths, *, bonus=False):
    items = max(lengths)
    lengths = torch.tensor(lengths)
    tokens = torch.randint(1, WORDS, (len(lengths), items)) * (torch.arange(items) < lengths[:, None])
    span_bonus = torch.rand(len(lengths), items, items) if bonus else None
    return Batch(tokens, lengths, torch.empty(0), span_bonus=span_bonus)


def assert_is_the_plain_loss(loss, model, batch):
    exact = copy.deepcopy(model).double()
    expected = exact.plain_loss(batch)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    found = torch.autograd.grad(3 * loss, list(model.parameters()))
    wanted = torch.autograd.grad(3 * expected, list(exact.parameters()))
    torch.testing.assert_close(found, wanted, check_dtype=False, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("lengths", [[2], [9, 9, 9], [13, 1, 6, 2]])
@pytest.mark.parametrize("has_extras", [False, True])
def test_the_loss_and_every_gradient_are_the_plain_ones(lengths, has_extras):
    model = model_of()
    if has_extras:
        model.class_logits = 3 * torch.randn(CONFIG.preterminals, CONFIG.max_words)
    batch = batch_of(lengths, bonus=has_extras)
    assert_is_the_plain_loss(compiled_loss(model, batch), model, batch)


def test_training_takes_the_compiled_loss(monkeypatch):
    monkeypatch.delattr(LowRankPCFG, "plain_loss")
    assert model_of().loss(batch_of([3, 4]))["loss"].isfinite()


@pytest.mark.filterwarnings("error")
def test_the_plain_loss_takes_over_where_single_precision_underflows():
    model = model_of()
    with torch.no_grad():
        # Every rule's left child is all but sure to be a nonterminal.
        model.symbols[1 : CONFIG.nonterminals] = model.symbols[0]
        model.left[-1].weight[:] = 10 * model.left[:-1](model.symbols[0])
    batch = batch_of([12, 12])
    assert compiled_loss(model, batch) is None
    assert model.loss(batch)["loss"] == model.plain_loss(batch)


class WithFlatterWords(LowRankPCFG):
    def lexicon(self):
        return (super().lexicon() / 2).log_softmax(1)


class WithAnotherLayer(LowRankPCFG):
    def __init__(self, config, inputs):
        super().__init__(config, inputs)
        self.left[1] = nn.Tanh()


@pytest.mark.parametrize("kind", [WithFlatterWords, WithAnotherLayer])
def test_what_a_subclass_changes_is_trained(kind):
    model = model_of(kind)
    batch = batch_of([5, 3])
    assert_is_the_plain_loss(model.loss(batch)["loss"], model, batch)
