"""The fast form of the inside pass: probabilities, a log scale for each span, and matrix products."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.potentials import Potentials


class Splits(NamedTuple):
    """The spans of one width, split into two phrases in every way."""

    left: Float[Tensor, "batch start split nonterminal"]
    """The left children's cells, times the weights of the split points."""
    right: Float[Tensor, "batch start split nonterminal"]
    pairs: Float[Tensor, "batch start nonterminal*nonterminal"]


@dataclass(frozen=True)
class ScaledChart:
    """A chart whose inside probabilities are `cell * exp(scale)`. The lists have an entry for each width from 2."""

    cells: list[Float[Tensor, "batch _start nonterminal"]]
    scales: list[Float[Tensor, "batch _start 1"]]
    least: Float[Tensor, ""]
    """The smallest sum before scaling. Its terms are at most 1, so underflow mattered only if this is tiny too."""

    # The rest is kept for the outside pass.
    leaves: Float[Tensor, "batch item preterminal"]
    rules: list[Float[Tensor, "#batch parent _other _child"]]
    """The binary rules' probabilities, in the blocks that `rule_blocks` gives."""
    absorbed: list[Float[Tensor, "batch item parent _other"]]
    """The last three of `rules`, with the leaf at each position summed out."""
    peaks: list[Float[Tensor, "batch _start 1"]]
    weights: dict[int, Float[Tensor, "batch _start _split"]]
    splits: dict[int, Splits]


def rule_blocks(potentials: Potentials, table: Tensor) -> list[Tensor]:
    """Return views of the rules with two phrases, a leaf last, a leaf first, and two leaves.

    The last axis of each view is its leaf child, if it has one.
    """
    phrases, phrase_leaf, leaf_phrase, two_leaves = potentials.blocks(table)
    return [phrases, phrase_leaf, leaf_phrase.mT, two_leaves]


def _absorb(
    leaves: Tensor, rules: Float[Tensor, "#batch parent other leaf"]
) -> Float[Tensor, "batch item parent other"]:
    """Sum out a rule's preterminal child, once for each position and not once for each span."""
    return torch.unflatten(leaves @ rules.flatten(1, 2).mT, 2, rules.shape[1:3])


def scaled_chart(potentials: Potentials) -> ScaledChart:
    """Fill the scaled chart bottom up.

    The scales are constants to autograd, so the cells are polynomials, with derivatives of every order.
    """
    leaves = potentials.leaves()
    leaf_scales = leaves.detach().amax(2, keepdim=True)
    leaves = (leaves - leaf_scales).exp()
    blocks = rule_blocks(potentials, potentials.binary)
    rules = [block.clone(memory_format=torch.contiguous_format).exp_() for block in blocks]
    phrases = rules[0].flatten(2).mT
    leaf_last, leaf_first, two_leaves = absorbed = [_absorb(leaves, block) for block in rules[1:]]
    cells: list[Tensor] = []
    scales: list[Tensor] = []
    sums: list[Tensor] = []
    peaks: list[Tensor] = []

    def store(total: Tensor, scale: Tensor) -> None:
        sums.append(total.detach())
        peaks.append(sums[-1].amax(2, keepdim=True))
        cells.append(total / peaks[-1])
        scales.append(potentials.with_bonus(scale + peaks[-1].log()))

    store((two_leaves[:, 1:] * leaves[:, :-1, None]).sum(3), leaf_scales[:, :-1] + leaf_scales[:, 1:])
    # The children at every split point of every span of one width. They grow by one split point for each width.
    left_scales = leaf_scales[:, :-1]
    right_scales = leaf_scales[:, 1:]
    left = right = cells[0].new_zeros(len(leaves), potentials.items - 2, 0, potentials.nonterminals)
    weights = {}
    splits = {}
    for width in range(3, potentials.items + 1):
        starts = potentials.items - width + 1
        left_scales = torch.cat([left_scales[:, :-1], scales[-1][:, :-1]], 2)
        right_scales = torch.cat([scales[-1][:, 1:], right_scales[:, 1:]], 2)
        split_scales = left_scales + right_scales
        scale = split_scales.amax(2, keepdim=True)
        weights[width] = weight = split_scales.sub_(scale).exp_()
        after_leaf = cells[-1][:, 1:] * weight[..., :1]
        before_leaf = cells[-1][:, :-1] * weight[..., -1:]
        total = leaf_first[:, :starts] * after_leaf.unsqueeze(2)
        total = total.addcmul_(leaf_last[:, -starts:], before_leaf.unsqueeze(2)).sum(3)
        if width > 3:
            left = torch.cat([left[:, :-1], cells[-2][:, :-2, None]], 2)
            right = torch.cat([cells[-2][:, 2:, None], right[:, 1:]], 2)
            weighted = left * weight[..., 1:-1, None]
            # The split points are summed first, so the rules are applied once.
            splits[width] = Splits(weighted, right, (weighted.mT @ right).flatten(2))
            total += splits[width].pairs @ phrases
        store(total, scale)
    return ScaledChart(cells, scales, torch.cat(sums, 1).amin(), leaves, rules, absorbed, peaks, weights, splits)
