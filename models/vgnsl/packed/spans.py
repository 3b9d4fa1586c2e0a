"""Span vectors as weights on their words, as in `models.vgnsl.spans`."""

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from models.vgnsl.layers import EPSILON
from models.vgnsl.packed.merging import PackedTrees, rows_of, solve_upwards


def with_room_for_merges(words: Float[Tensor, "seed sentence word width"]) -> Float[Tensor, "seed sentence node width"]:
    return pad(words.detach(), (0, 0, 0, words.shape[2] - 2))


class Spans:
    """A table with a row for each node: its weights, the Gram matrix times those, and any `carried` linear maps."""

    def __init__(self, embedded: Float[Tensor, "seed sentence word width"], *carried: Tensor) -> None:
        self._gram = embedded @ embedded.mT
        self._width = embedded.shape[2]
        self.word_lengths = self._gram.diagonal(dim1=2, dim2=3).clamp_min(EPSILON**2).sqrt()[..., None]
        self._identity = embedded.new_ones(self._width).diag().expand_as(self._gram)
        self._table = with_room_for_merges(torch.cat([self._identity, self._gram, *carried], dim=3))
        self._norms = torch.ones_like(self._table[..., :1])

    def merge(self, node: int, children: Int[Tensor, "seed sentence 2"]) -> Float[Tensor, "seed sentence carried"]:
        width = self._width
        summed = rows_of(self._table, children).sum(2)
        squared = (summed[..., :width] * summed[..., width : 2 * width]).sum(2, keepdim=True)
        norms = torch.sqrt(squared.clamp_min_(EPSILON**2), out=self._norms[:, :, node])
        return torch.div(summed, norms, out=self._table[:, :, node])[..., 2 * width :]

    def unit_weights(self, trees: PackedTrees) -> Float[Tensor, "seed sentence node word"]:
        """Return the word weights of `unit(vector)` for every node, differentiably. Call it after the last merge.

        The weights depend on the Gram matrix only through the merges' divisors, which grow so that every span keeps
        length one. That is a triangular system, so the gradient needs no loop.
        """
        width = self._width
        weights = self._table[:, :, width:, :width]
        # How much of each earlier span a span holds.
        holds = trees.spread(1 / self._norms[:, :, width:], self._identity[..., 2:, 2:])
        cosines = weights @ self._gram @ weights.mT
        stretch = (cosines - cosines.detach()).diagonal(dim1=2, dim2=3)[..., None] / 2
        growth = solve_upwards(holds * cosines.detach(), stretch)
        return torch.cat([self._identity / self.word_lengths, weights - holds @ (growth * weights)], dim=2)
