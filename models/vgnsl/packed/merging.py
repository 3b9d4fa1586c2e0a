"""The merge loop, and what follows from its trees. The cost is in the number of operators, not their size.

Parses are aligned at their ends, as in `models.vgnsl.merging`. Every sentence ends in padding, which it merges at the
levels before its parse starts (where `at_work` is false). A node is a position in the padded sentence or, numbered
after those, a level's merge.
"""

from typing import Protocol

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn.functional import embedding

from models.vgnsl.packed.batches import Batches


def rows_of(table: Float[Tensor, "seed sentence node width"], nodes: Int[Tensor, "seed sentence row"]) -> Tensor:
    return table.gather(2, nodes[..., None].expand(-1, -1, -1, table.shape[3]))


def pick(table: Float[Tensor, "seed sentence node width"], nodes: Int[Tensor, "seed sentence row side"]) -> Tensor:
    """Select rows as `rows_of` does, but by a matrix product, whose gradient needs no scatter."""
    chosen = nodes.flatten(2)[..., None] == torch.arange(table.shape[2], device=table.device)
    return (chosen.to(table.dtype) @ table).view(*nodes.shape, -1)


class PackedNodes(Protocol):
    def score_adjacent(self, items: Int[Tensor, "seed sentence item"]) -> Float[Tensor, "seed sentence pair"]: ...

    def merge(self, node: int, children: Int[Tensor, "seed sentence 2"]) -> None: ...


@torch.no_grad()
def merge_all(noise: Tensor, nodes: PackedNodes) -> Int[Tensor, "seed sentence level 4"]:
    """Run the merge loop, and return for each merge the node before it, its two children, and the node after it."""
    levels = noise.shape[2]
    width = noise.shape[3] + 1
    numbers = torch.arange(width + levels + 1, device=noise.device)
    # A state is the items, then the four nodes around the last merge, then the next merge's node.
    states = numbers[width:, None, None, None].repeat(1, *noise.shape[:2], width + 5)
    columns = numbers[:width]
    positions = numbers[: width - 1, None]
    states[0, ..., :width] = columns
    # For each position: from where in a state the next one is copied. Left of the first item is the padding.
    kept = (columns + (columns > positions)).clamp_max(width - 1).masked_fill(columns == positions, width + 4)
    moves = torch.cat([kept, (positions - 1 + numbers[:4]) % width], dim=1)
    for level in range(levels):
        scores = nodes.score_adjacent(states[level, ..., : width - level])
        position = (scores + noise[:, :, level, : width - level - 1]).argmax(2)
        torch.gather(states[level], 2, embedding(position, moves), out=states[level + 1, ..., :-1])
        nodes.merge(width + level, states[level + 1, ..., width + 1 : width + 3])
    return states[1:, ..., width:-1].movedim(0, 2)


class PackedTrees:
    def __init__(self, batches: Batches, around: Int[Tensor, "seed sentence level 4"], dtype: torch.dtype) -> None:
        width = batches.tokens.shape[2]
        levels = around.shape[2]
        nodes = torch.arange(width + levels, device=around.device)
        self._levels = nodes[:levels]
        words = nodes[:width].expand_as(batches.tokens)
        merges = nodes[width:].expand_as(batches.at_work)
        before, left, right, after = around.unbind(3)
        self.families = torch.stack([merges, left, right], dim=3)
        lefts = torch.cat([words[..., :-1], before, merges], 2)
        rights = torch.cat([words[..., 1:], merges, after], 2)
        self.pairs = torch.stack([lefts, rights], dim=3)
        """Every pair of nodes that was ever adjacent, once: the word pairs, and each merge with its two neighbours."""

        is_child = (left[..., None] == nodes) | (right[..., None] == nodes)
        self.child_words, self.child_merges = is_child.to(dtype).split([width, levels], dim=3)
        is_real = torch.cat([words < batches.sizes[..., None], batches.at_work], dim=2)
        first_level = (nodes - width + 1).clamp_min(0).masked_fill(~is_real, levels)
        last_level = (is_child * self._levels[:, None]).sum(2)
        self._first, self._last = rows_of(torch.stack([first_level, last_level], 3), self.pairs.flatten(2)).unbind(3)

    def spread(self, shares: Float[Tensor, "seed sentence level 1"] | float, own: Tensor) -> Tensor:
        """Sum up the tree: a merge's result is its row of `own`, plus its share of its child merges' results."""
        return solve_upwards(-shares * self.child_merges, own)

    def log_probs(self, scores: Float[Tensor, "seed sentence pair"]) -> Float[Tensor, "seed sentence level"]:
        """Return each merge's log probability from the scores of `pairs`, or zero where `at_work` is false."""
        first, last = (levels.unflatten(2, (1, -1, 2)) for levels in (self._first, self._last))
        level = self._levels[:, None]
        offered = (first.amax(4) <= level) & (level <= last.amin(4))
        chosen = offered & (level == last.amax(4))
        table = scores[:, :, None].masked_fill(~offered, torch.finfo(scores.dtype).min)
        return table.log_softmax(3).masked_fill(~chosen, 0).sum(3)


def solve_upwards(below: Float[Tensor, "*any level level"], totals: Float[Tensor, "*any level width"]) -> Tensor:
    """Solve `(I + below) x = totals`, reading only below the diagonal. One operator replaces a loop over levels."""
    solution: Tensor = torch.linalg.solve_triangular(below, totals, upper=False, unitriangular=True)
    return solution
