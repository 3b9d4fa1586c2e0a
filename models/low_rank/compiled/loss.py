"""The networks, the tables and the chart as one node of autograd's graph."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from data_pipelines.batching import Batch
from models.jit import Buffer, array_of
from models.low_rank.compiled.network import NetworkPass, Weights
from models.low_rank.compiled.tables import LexiconPass, RulesPass
from models.structs.low_rank_chart import Chart, Grammar

if TYPE_CHECKING:
    from models.low_rank.model import LowRankPCFG

_PER_NETWORK = len(Weights._fields)


def compiled_loss(model: "LowRankPCFG", batch: Batch) -> Tensor | None:
    """Return the mean negative log likelihood, or None if single precision underflows."""
    parameters = [model.start_symbol, model.symbols, model.preterminals]
    for first, _, norm, last in model.networks():
        parameters += [first.weight, first.bias, norm.weight, last.weight, last.bias]
    arrays = [parameter.detach().numpy() for parameter in parameters]
    words = model.words.numbers.numpy()[batch.tokens.numpy()]
    with np.errstate(all="ignore"):  # the plain form then takes over, and the loop reports a NaN
        step = _Step(arrays, model.class_logits, words, batch)
    return _Loss.apply(step, *parameters) if step.chart.is_accurate else None  # type: ignore[no-untyped-call]


class _Step:
    def __init__(self, arrays: Sequence[Buffer], class_logits: Tensor | None, words: Buffer, batch: Batch) -> None:
        start, symbols, preterminals, *rest = arrays
        weights = [Weights(*rest[at : at + _PER_NETWORK]) for at in range(0, len(rest), _PER_NETWORK)]
        nonterminals = symbols[: -len(preterminals)]
        self._networks = list(map(NetworkPass, weights, (start, nonterminals, symbols, symbols, preterminals)))
        *rule_logits, word_logits = (network.outputs for network in self._networks)
        if class_logits is not None:
            word_logits += class_logits.numpy()
        distinct = np.flatnonzero(np.bincount(words.ravel()))
        self._rules = rules = RulesPass(*rule_logits)
        self._lexicon = lexicon = LexiconPass(word_logits, distinct)
        grammar = Grammar(lexicon.probabilities.T @ rules.leaves, lexicon.scales, rules.phrases, rules.root)
        bonus = None if batch.span_bonus is None else array_of(batch.span_bonus)
        self.chart = Chart(grammar, distinct.searchsorted(words), batch.lengths.numpy(), bonus, np.matmul)

    def gradients(self, of_log_z: Buffer) -> list[Buffer]:
        of_words, of_phrases, of_root = self.chart.gradients(of_log_z)
        of_logits = self._rules.gradients(self._lexicon.probabilities @ of_words, of_phrases, of_root)
        of_logits.append(self._lexicon.gradient(self._rules.leaves @ of_words.T))
        of_inputs, of_weights = zip(*map(NetworkPass.gradients, self._networks, of_logits), strict=True)
        of_start, of_nonterminals, as_left, as_right, of_preterminals = of_inputs
        of_symbols = as_left + as_right
        of_symbols[: len(of_nonterminals)] += of_nonterminals
        return [of_start, of_symbols, of_preterminals, *chain(*of_weights)]


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: _Step, *_: Tensor) -> Tensor:
        ctx.step = step
        log_z = step.chart.log_z()
        ctx.sentences = len(log_z)
        return torch.from_numpy(np.array(-log_z.sum() / len(log_z)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        of_log_z = np.full(ctx.sentences, -gradient.item() / ctx.sentences, np.float32)
        return None, *map(torch.from_numpy, ctx.step.gradients(of_log_z))
