"""The merge loop, for a whole batch at once.

Sentences are sorted longest first, and their parses are aligned at the end. At the level where k items
remain, the active sentences are then the first few and each has exactly k items, so the loop needs no mask.
The merges of a level are also a group of the loss: they are each other's negatives.

A node is a distinct word of the batch or, numbered after those, a merge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import pad

from data_pipelines.sentences import END, START


class Level(NamedTuple):
    items: int
    sentences: int
    merges: slice
    """The range of this level's merges among all the merges of the batch."""


class Layout:
    """Where each sentence, word and merge of a batch lies. It depends on no parameter."""

    def __init__(self, tokens: Int[Tensor, "sentence word"], lengths: Int[Tensor, " sentence"]) -> None:
        self.device = tokens.device
        order = np.argsort(-lengths.numpy(), kind="stable")
        sizes = lengths.numpy()[order] + 2
        self.width = int(sizes[0])
        remaining = np.arange(self.width, 1, -1)
        active = sizes >= remaining[:, None]
        level, sentence = np.nonzero(active)
        counts = active.sum(1)
        self.levels = [
            Level(items, count, slice(last - count, last))
            for items, count, last in zip(remaining.tolist(), counts.tolist(), counts.cumsum().tolist(), strict=True)
        ]

        self.order = self._tensor(order)
        self.sizes = self._tensor(sizes)
        # For each merge: its level, its sentence, its group's size, its number of candidate pairs, and its step.
        self.level = self._tensor(level)
        self.sentence = self._tensor(sentence)
        self.group_size = self._tensor(counts[level])
        self.choices = self._tensor(remaining[level] - 1)
        self.step = self._tensor(sizes[sentence] - remaining[level])

        marked = pad(tokens[self.order, : self.width - 2], (1, 1))
        marked[:, 0] = START
        marked.scatter_(1, self.sizes[:, None] - 1, END)
        self.words, self.leaves = marked.unique(return_inverse=True)
        self.columns = torch.arange(self.width + 1, device=self.device)
        self.merge_nodes = len(self.words) + torch.arange(len(level), device=self.device)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)

    def nodes_of(self, level: Level) -> slice:
        return slice(len(self.words) + level.merges.start, len(self.words) + level.merges.stop)

    def by_sentence(self, values: Tensor) -> Tensor:
        """Arrange a value for each merge as sentence x step, with sentences in the caller's order."""
        arranged = values.new_zeros(len(self.order), self.width - 1)
        return arranged.index_put((self.order[self.sentence], self.step), values)


class Nodes(Protocol):
    """The scorer's state for each node, which the merge loop scores and extends."""

    def score(self, left: Tensor, right: Tensor) -> Tensor: ...

    def merge(self, level: Level, children: Int[Tensor, "sentence 2"], spans: Int[Tensor, "sentence 2"]) -> None: ...


Choose = Callable[[Level, Tensor], Tensor]
"""A function from the scores of a level's pairs to the position that each sentence merges."""


def greedy(level: Level, scores: Tensor, *, tolerance: float = 0.0) -> Tensor:
    """Choose the position with the highest score, and the leftmost of those that tie."""
    return (scores >= scores.amax(1, keepdim=True) - tolerance).byte().argmax(1)


def gumbel_noise(layout: Layout) -> Float[Tensor, "merge position"]:
    return -(-torch.rand(len(layout.level), layout.width - 1, device=layout.device).log()).log()


def sampler(layout: Layout) -> Choose:
    """Return a chooser that samples from the softmax, by taking the highest score after adding Gumbel noise."""
    noise = gumbel_noise(layout)
    return lambda level, scores: (scores + noise[level.merges, : level.items - 1]).argmax(1)


@dataclass(frozen=True)
class Merges:
    position: Int[Tensor, "merge 1"]
    children: Int[Tensor, "merge 2"]
    spans: Int[Tensor, "merge 2"]
    """The start and end of each merged span, counting the start and end markers as words."""
    items: Int[Tensor, "merge item"]
    """The nodes among which the merge was chosen; arbitrary past the level's number of items."""


def merge_all(layout: Layout, nodes: Nodes, choose: Choose) -> Merges:
    items = layout.leaves.clone()
    edges = layout.columns.repeat(len(items), 1)
    pair = layout.columns[:2]
    outer = 2 * layout.columns[:2]
    history = []
    for level in layout.levels:
        count = level.sentences
        size = level.items
        current = items[:count].clone()
        with torch.no_grad():
            position = choose(level, nodes.score(current[:, : size - 1], current[:, 1:size]))[:, None]
        children = current.gather(1, position + pair)
        spans = edges.gather(1, position + outer)
        nodes.merge(level, children, spans)
        history.append((position, children, spans, current))
        kept = layout.columns[:size] + (layout.columns[:size] > position)
        edges[:count, :size] = edges.gather(1, kept)
        items[:count, : size - 1] = current.gather(1, kept[:, :-1])
        items.scatter_(1, position, layout.merge_nodes[level.merges, None])
    return Merges(*(torch.cat(column) for column in zip(*history, strict=True)))
