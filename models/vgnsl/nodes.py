"""What the scorer keeps for each node while the merge loop runs: the two kinds of `merging.Nodes`."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import embedding, pad

from models.vgnsl.layers import COMBINE, MergeScorer, MLPScorer
from models.vgnsl.merging import Layout, Level
from models.vgnsl.spans import SpanVectors


class TagNodes:
    """A table of each node's tag, for any scorer and combine function. It is quick while the tags are narrow."""

    def __init__(self, layout: Layout, tags: Float[Tensor, "word dim"], scorer: MergeScorer, combine: str) -> None:
        self._layout = layout
        self._scorer = scorer
        self._combine = COMBINE[combine]
        self._tags = pad(tags, (0, 0, 0, len(layout.level)))

    def score(self, left: Tensor, right: Tensor) -> Tensor:
        scores: Tensor = self._scorer(self._tags[left], self._tags[right])
        return scores

    def merge(self, level: Level, children: Tensor, spans: Tensor) -> None:
        self._tags[self._layout.nodes_of(level)] = self._combine(*self._tags[children].unbind(1))


class OriginalNodes:
    """The original model's nodes, whose tags are span vectors. Only their first-layer products are kept."""

    def __init__(self, vectors: SpanVectors, scorer: MLPScorer) -> None:
        self._vectors = vectors
        self._scorer = scorer
        self.first_layer = torch.cat(scorer.hidden.weight.chunk(2, dim=1))
        """The scorer's first weight matrix: the half that reads the right item, above the half for the left one."""
        merges = len(vectors.layout.level)
        with torch.no_grad():
            self._halves = pad(vectors.embedded @ self.first_layer.T / vectors.word_lengths, (0, 0, 0, merges))
            # A word enters a sum at its raw length, a span at length one.
            self._lengths = pad(vectors.word_lengths, (0, 0, 0, merges), value=1.0)

    def score(self, left: Tensor, right: Tensor) -> Tensor:
        return self.score_from(self._halves, left, right)

    def score_from(self, halves: Float[Tensor, "node both_halves"], left: Tensor, right: Tensor) -> Tensor:
        rows = halves.reshape(2 * len(halves), -1)
        hidden = embedding(2 * right, rows).add_(embedding(2 * left + 1, rows)).add_(self._scorer.hidden.bias)
        # This avoids `finish`, which is slower so as to keep ties exact. The halves are rounded unevenly already.
        return hidden.relu_() @ self._scorer.out.weight[0]

    def merge(self, level: Level, children: Tensor, spans: Tensor) -> None:
        shares = self._lengths[children] / self._vectors.merge(level, spans)[:, None]
        self._halves[self._vectors.layout.nodes_of(level)] = (embedding(children, self._halves) * shares).sum(1)
