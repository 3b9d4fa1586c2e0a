"""The two kinds of scorer: each serves the merge loop, then scores the trees' pairs again with their gradient."""

from collections.abc import Mapping

import torch
from jaxtyping import Float
from torch import Tensor

from models.vgnsl.packed.merging import PackedTrees, pick, rows_of
from models.vgnsl.packed.spans import Spans, with_room_for_merges


def linear(rows: Float[Tensor, "seed *any width"], weight: Float[Tensor, "seed out width"]) -> Tensor:
    """Apply each seed's linear layer to that seed's rows."""
    return (rows.flatten(1, -2) @ weight.mT).view(*rows.shape[:-1], -1)


class PackedTagNodes:
    """The nodes of a reduced model: a bottleneck, a linear scorer, and the mean or the maximum to combine tags."""

    def __init__(self, weights: Mapping[str, Tensor], embedded: Tensor, combine: str) -> None:
        self.spans = Spans(embedded)
        hidden = linear(embedded, weights["bottleneck.0.weight"]) / self.spans.word_lengths
        hidden = hidden + weights["bottleneck.0.bias"][:, None, None]
        self._word_tags = linear(hidden.relu(), weights["bottleneck.2.weight"])
        self._tags = with_room_for_merges(self._word_tags)
        self._scorer: Tensor = weights["scorer.weight"].unflatten(2, (1, 2, -1))
        self._is_mean = combine == "mean"

    def _score(self, pairs: Float[Tensor, "seed sentence pair 2 dim"]) -> Tensor:
        return (pairs * self._scorer).sum((3, 4))

    def score_adjacent(self, items: Tensor) -> Tensor:
        return self._score(rows_of(self._tags, items).unfold(2, 2, 1).mT)

    def merge(self, node: int, children: Tensor) -> None:
        self.spans.merge(node, children)
        (torch.mean if self._is_mean else torch.amax)(rows_of(self._tags, children), 2, out=self._tags[:, :, node])

    def score_pairs(self, trees: PackedTrees, unit_weights: Tensor) -> Tensor:
        words = self._word_tags
        if self._is_mean:
            merges = trees.spread(0.5, trees.child_words / 2) @ words
        else:
            outside = trees.spread(1.0, trees.child_words) == 0
            merges = words[:, :, None].masked_fill(outside[..., None], -torch.inf).amax(3)
        return self._score(pick(torch.cat([words, merges], dim=2), trees.pairs))


class PackedOriginalNodes:
    """The original model's nodes, each as its first-layer products: as the right item, then as the left one."""

    def __init__(self, weights: Mapping[str, Tensor], embedded: Tensor) -> None:
        self._word_halves = linear(embedded, torch.cat(weights["scorer.hidden.weight"].chunk(2, dim=2), dim=1))
        self._bias = weights["scorer.hidden.bias"][:, None, None]
        self._out = weights["scorer.out.weight"]
        self.spans = Spans(embedded, self._word_halves)
        # Split between the halves, the bias costs the loop no operator of its own.
        self._half_bias = self._bias.repeat(1, 1, 1, 2) / 2
        self._halves = with_room_for_merges(self._word_halves / self.spans.word_lengths + self._half_bias)

    def _finish(self, hidden: Float[Tensor, "seed sentence pair hidden"]) -> Tensor:
        return linear(hidden.relu_(), self._out)[..., 0]

    def score_adjacent(self, items: Tensor) -> Tensor:
        as_right, as_left = rows_of(self._halves, items).chunk(2, dim=3)
        return self._finish(as_right[:, :, 1:] + as_left[:, :, :-1])

    def merge(self, node: int, children: Tensor) -> None:
        torch.add(self.spans.merge(node, children), self._half_bias[:, 0], out=self._halves[:, :, node])

    def score_pairs(self, trees: PackedTrees, unit_weights: Tensor) -> Tensor:
        on_halves = pick(unit_weights, trees.pairs.flip(3)).mT.flatten(3)
        return self._finish(
            on_halves @ self._word_halves.view(*on_halves.shape[:2], -1, self._bias.shape[3]) + self._bias
        )
