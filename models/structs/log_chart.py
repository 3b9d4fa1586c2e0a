"""The plain chart, in log space. With logsumexp it is the inside pass, and with a maximum, Viterbi's."""

from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.potentials import Potentials

Reduce = Callable[[Tensor, int], Tensor]

IMPOSSIBLE = -1e30
"""A finite stand-in for log 0, whose gradient would be NaN."""


def log_chart(potentials: Potentials, reduce: Reduce) -> list[Float[Tensor, "batch _start nonterminal"]]:
    """Fill the chart bottom up, and return a tensor of log scores for each width from 2."""
    leaves = potentials.leaves().clamp_min(IMPOSSIBLE)
    phrases, phrase_leaf, leaf_phrase, two_leaves = potentials.blocks(potentials.binary.clamp_min(IMPOSSIBLE))

    def parents(left: Tensor, right: Tensor, rules: Tensor) -> Tensor:
        """Return the parents' scores, from children indexed by sequence, start, split point and symbol."""
        pairs = reduce(left[..., :, None] + right[..., None, :], 2)
        return reduce((pairs[:, :, None] + rules[:, None]).flatten(3), 3)

    chart = {2: potentials.with_bonus(parents(leaves[:, :-1, None], leaves[:, 1:, None], two_leaves))}
    for width in range(3, potentials.items + 1):
        starts = potentials.items - width + 1
        narrower = chart[width - 1]
        ways = [
            parents(leaves[:, :starts, None], narrower[:, 1:, None], leaf_phrase),
            parents(narrower[:, :-1, None], leaves[:, -starts:, None], phrase_leaf),
        ]
        if splits := range(2, width - 1):
            left = torch.stack([chart[split][:, :starts] for split in splits], 2)
            right = torch.stack([chart[width - split][:, split:] for split in splits], 2)
            ways.append(parents(left, right, phrases))
        chart[width] = potentials.with_bonus(reduce(torch.stack(ways), 0))
    return list(chart.values())
