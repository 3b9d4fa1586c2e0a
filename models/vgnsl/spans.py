"""Span vectors, held as weights on their words and never computed in full.

`unit(left + right)` is a weighted sum of the span's word embeddings, so a weight for each word stands for it,
and its length comes from the sentence's Gram matrix. Any linear map of a span is then the same weighted sum of
that map of its words, and the wide work is done once for each distinct word.
"""

from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

from models.vgnsl.layers import EPSILON, length
from models.vgnsl.merging import Layout, Level


class SpanVectors:
    def __init__(self, layout: Layout, embedded: Float[Tensor, "word width"]) -> None:
        self.layout = layout
        self.embedded = embedded
        self.word_lengths = length(embedded)
        leaves = layout.leaves
        self.gram = _GramOfSentences.apply(embedded, leaves)  # type: ignore[no-untyped-call]
        self._current = embedded.new_ones(leaves.shape)
        self._columns = layout.columns[:-1]
        # For each merge: which words it covers, their weights, the Gram matrix times those, and the divisor.
        self.inside = leaves.new_empty((len(layout.level), layout.width), dtype=torch.bool)
        self.weights = embedded.new_empty(self.inside.shape)
        self.pull = embedded.new_empty(self.inside.shape)
        self.norms = embedded.new_empty(len(layout.level), 1)

    @torch.no_grad()
    def merge(self, level: Level, spans: Int[Tensor, "sentence 2"]) -> Float[Tensor, "sentence 1"]:
        """Record a level's merges, and return the length of each `left + right`."""
        rows = level.merges
        current = self._current[: level.sentences]
        inside = torch.logical_and(self._columns >= spans[:, :1], self._columns < spans[:, 1:], out=self.inside[rows])
        summed = current * inside
        pull = torch.bmm(summed[:, None], self.gram[: level.sentences])[:, 0]
        norms = torch.sqrt((summed * pull).sum(1, keepdim=True).clamp_min_(EPSILON**2), out=self.norms[rows])
        torch.div(pull, norms, out=self.pull[rows])
        torch.where(inside, torch.div(summed, norms, out=self.weights[rows]), current, out=current)
        return norms

    def times(self, matrix: Float[Tensor, "out width"]) -> Float[Tensor, "node out"]:
        """Return `unit(vector) @ matrix.T` for every node, differentiably. Call it after the last merge."""
        word_products = self.embedded @ matrix.T
        merge, column = self.inside.nonzero(as_tuple=True)
        counts = self.inside.sum(1)
        weights = _WeightsOfGram.apply(self.gram, self)  # type: ignore[no-untyped-call]
        merge_products = embedding_bag(
            self.layout.leaves[self.layout.sentence[merge], column],
            word_products,
            counts.cumsum(0) - counts,
            mode="sum",
            per_sample_weights=weights[merge, column],
        )
        return torch.cat([word_products / self.word_lengths, merge_products])


class _GramOfSentences(torch.autograd.Function):
    """Each sentence's Gram matrix.

    The gradient is summed into the Gram matrix of the distinct words, whose symmetry halves the work.
    """

    @staticmethod
    def forward(ctx: Any, embedded: Tensor, leaves: Tensor) -> Tensor:
        ctx.save_for_backward(embedded, leaves)
        sentence_vectors = embedding(leaves, embedded)
        return sentence_vectors @ sentence_vectors.mT

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        embedded, leaves = ctx.saved_tensors
        size = len(embedded)
        cells = leaves[:, :, None] * size + leaves[:, None, :]
        word_gram_gradient = (
            embedded.new_zeros(size * size).index_add_(0, cells.flatten(), gradients[0].flatten()).view(size, size)
        )
        return (word_gram_gradient + word_gram_gradient.T) @ embedded, None


class _WeightsOfGram(torch.autograd.Function):
    """The recorded weights as a function of the Gram matrices.

    A merge sets `c = y / sqrt(y G y)`. Given the gradient `g` of `c`, that of `y` is
    `(g - (g . c) G c) / sqrt(y G y)`, and that of `G` is `-(g . c) c c^T / 2`.
    """

    @staticmethod
    def forward(ctx: Any, gram: Tensor, vectors: SpanVectors) -> Tensor:
        ctx.layout = vectors.layout
        ctx.save_for_backward(vectors.inside, vectors.weights, vectors.pull, vectors.norms)
        return vectors.weights.clone()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        layout: Layout = ctx.layout
        inside, weights, pull, norms = ctx.saved_tensors
        from_parents = weights.new_zeros(layout.leaves.shape)
        along = torch.empty_like(norms)
        for level in reversed(layout.levels):
            rows = level.merges
            inherited = from_parents[: level.sentences]
            total = gradients[0][rows] + inherited
            torch.sum(total * weights[rows], 1, keepdim=True, out=along[rows])
            torch.where(inside[rows], (total - along[rows] * pull[rows]) / norms[rows], inherited, out=inherited)
        stacked = weights.new_zeros(2, len(layout.order), len(layout.levels), layout.width)
        stacked[:, layout.sentence, layout.level] = torch.stack([-0.5 * along * weights, weights])
        return stacked[0].mT @ stacked[1], None
