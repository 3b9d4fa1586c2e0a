"""VC-PCFG's loss: a hinge between the image and each short span, weighted by the span's marginal."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn.functional import normalize

from models.nn.layers import BiLSTM
from models.vcpcfg.config import VCPCFGConfig


def counted_spans(lengths: Int[Tensor, " batch"]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the first and the last word of each sentence's spans, by width and then by start, and which count.

    Each is indexed by sentence and span. Only the first half of a sentence's spans count.
    """
    halves = lengths * (lengths - 1) // 4
    first, last = torch.zeros(2, len(lengths), max(1, int(halves.max())), dtype=torch.int64)
    for row, (length, half) in enumerate(zip(lengths.tolist(), halves.tolist(), strict=True)):
        starts, ends = torch.triu_indices(length, length, 1)
        order = (ends - starts).argsort(stable=True)[:half]
        first[row, :half] = starts[order]
        last[row, :half] = ends[order]
    return first, last, torch.arange(first.shape[1]) < halves[:, None]


def span_hinges(
    spans: Float[Tensor, "batch span joint"], images: Float[Tensor, "batch joint"], real: Tensor, margin: float
) -> Float[Tensor, "batch span"]:
    """Average each direction's hinges over the batch. The negatives are other images, and other spans of one index."""
    scores = torch.einsum("bsj,ij->sbi", spans, images)
    matched = scores.diagonal(0, 1, 2)
    others = ~torch.eye(len(images), dtype=torch.bool, device=images.device)
    other_images = ((margin + scores - matched[:, :, None]).relu() * others).mean(2)
    other_spans = ((margin + scores - matched[:, None]).relu() * others * real.T[:, :, None]).mean(1)
    return (other_images + other_spans).T * real


class SpanMatching(nn.Module):
    def __init__(self, config: VCPCFGConfig, words: int, image_size: int) -> None:
        super().__init__()
        self.margin = config.margin
        self.embedding = nn.Embedding(words, config.word_size, sparse=True)
        self.lstm = BiLSTM(config.word_size, config.lstm_size)
        self.output = nn.Linear(2 * config.lstm_size, config.nonterminals * config.joint_size)
        self.images = nn.Linear(image_size, config.joint_size)

    def _states(self, embedded: Tensor, first: Tensor, last: Tensor) -> Float[Tensor, "batch span state"]:
        """Run the BiLSTM on each span alone, and sum its outputs."""
        widths = last - first + 1
        states = embedded.new_zeros(*first.shape, self.output.in_features)
        for width in widths.unique().tolist():
            rows, spans = (widths == width).nonzero(as_tuple=True)
            words = embedded[rows[:, None], first[rows, spans, None] + torch.arange(width)]
            states[rows, spans] = self.lstm(words, torch.full((len(rows),), width)).sum(1)
        return states

    def forward(
        self,
        words: Int[Tensor, "batch item"],
        lengths: Int[Tensor, " batch"],
        marginals: Float[Tensor, "batch first last nonterminal"],
        images: Float[Tensor, "batch feature"],
    ) -> Float[Tensor, " batch"]:
        first, last, real = counted_spans(lengths)
        labels = marginals[torch.arange(len(words))[:, None], first, last]
        by_label = self.output(self._states(self.embedding(words), first, last)).unflatten(2, (labels.shape[2], -1))
        spans = normalize((labels.softmax(2)[:, :, None] @ normalize(by_label, dim=3))[:, :, 0], dim=2)
        hinges = span_hinges(spans, normalize(self.images(images)), real.to(words.device), self.margin)
        return (labels.sum(2) * hinges).sum(1)
