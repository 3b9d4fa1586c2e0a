"""Span encoders, and the weighted sum that turns all the spans of a sequence into one vector.

Eq. 15 is bilinear in unit vectors, so an alignment score is the product of two sums of spans, each span weighted by
its marginal. Since only directions count, a sum over a span's items or labels serves as well as their mean.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from models.nn.layers import BiLSTM
from models.nn.words import CommonWords
from models.pcfg.settings import LanguageSettings
from models.structs.charts import as_square

_TINY = 1e-12


def _posteriors(marginals: Tensor) -> Tensor:
    return marginals / (marginals.sum(3, keepdim=True) + _TINY)


def expected_direction(
    spans: Float[Tensor, "batch first last joint"], weights: Float[Tensor, "batch first last"]
) -> Float[Tensor, "batch joint"]:
    scaled = weights * (spans.square().sum(3) + _TINY).rsqrt()
    return (scaled.flatten(1)[:, None] @ spans.flatten(1, 2))[:, 0]


def shortest_spans(lengths: Int[Tensor, " batch"], items: int) -> Tensor:
    """Return a mask of the first 2n spans of each sequence of n, ordered by width and then by start."""
    first = torch.arange(items)[:, None]
    length = lengths[:, None, None]
    width = torch.arange(items) - first + 1
    return (width - 2) * length - (width - 2) * (width - 1) // 2 + first < 2 * length


class WordSpans(nn.Module):
    """The span encoder for words (Eq. 12), with an output for each nonterminal, mixed by the span's posterior."""

    def __init__(self, settings: LanguageSettings, words: CommonWords, joint_size: int) -> None:
        super().__init__()
        self.words = words
        self.per_span = settings.span_lstm == "per_span"
        self.joint_size = joint_size
        self.embedding = nn.Embedding(words.size, settings.word_size, sparse=True)
        self.lstm = BiLSTM(settings.word_size, settings.lstm_size)
        self.output = nn.Linear(2 * settings.lstm_size, settings.nonterminals * joint_size)

    def _project(self, states: Tensor) -> Tensor:
        return torch.unflatten(self.output(states), -1, (-1, self.joint_size))

    def _encode_each_span(self, embedded: Tensor, labels: Tensor) -> Tensor:
        by_width = []
        for width in range(2, embedded.shape[1] + 1):
            spans = embedded.unfold(1, width, 1).mT.flatten(0, 1)
            states = self.lstm(spans, torch.full((len(spans),), width)).mean(1).unflatten(0, (len(embedded), -1))
            by_width.append((labels.diagonal(width - 1, 1, 2).mT[:, :, None] @ self._project(states))[:, :, 0])
        return as_square(by_width)

    def forward(
        self, tokens: Int[Tensor, "batch item"], lengths: Tensor, marginals: Float[Tensor, "batch first last label"]
    ) -> Float[Tensor, "batch first last joint"]:
        embedded = self.embedding(self.words(tokens))
        labels = _posteriors(marginals)
        if self.per_span:
            return self._encode_each_span(embedded, labels)
        outputs = self._project(self.lstm(embedded, lengths))
        prefix_sums = outputs.cumsum(1)
        return (labels.transpose(1, 2) @ prefix_sums).transpose(1, 2) - labels @ (prefix_sums - outputs)


class PartSpans(nn.Module):
    """The span encoder for parts (Eq. 13): the sum of the projected features of a span's parts."""

    def __init__(self, features: int, joint_size: int) -> None:
        super().__init__()
        self.output = nn.Linear(features, joint_size)

    def forward(
        self, features: Float[Tensor, "batch item feature"], lengths: Tensor, marginals: Tensor
    ) -> Float[Tensor, "batch first last joint"]:
        outputs: Tensor = self.output(features)
        prefix_sums = outputs.cumsum(1)
        return prefix_sums[:, None] - (prefix_sums - outputs)[:, :, None]
