"""The fast form of the inside pass: probabilities, a log scale for each span, and matrix products."""

from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.potentials import Potentials


@dataclass(frozen=True)
class ScaledChart:
    """Each list has a tensor for each width from 2. An inside probability is `cell * exp(scale)`."""

    cells: list[Float[Tensor, "batch _start nonterminal"]]
    scales: list[Float[Tensor, "batch _start 1"]]
    least: Float[Tensor, ""]
    """The least sum before its scaling. Its terms are at most 1, so underflow mattered only if this is tiny too."""


def _absorb(
    leaves: Tensor, rules: Float[Tensor, "#batch parent leaf other"]
) -> Float[Tensor, "batch item parent other"]:
    """Sum out a rule's preterminal child, once for each position and not once for each span."""
    return torch.unflatten(leaves @ rules.transpose(1, 2).flatten(2), 2, (rules.shape[1], -1))


def _apply(absorbed: Tensor, other: Tensor) -> Tensor:
    return (absorbed * other[:, :, None]).sum(3)


def scaled_chart(potentials: Potentials) -> ScaledChart:
    """The scales are constants to autograd, so the cells are polynomials, with derivatives of every order."""
    leaves = potentials.leaves()
    leaf_scales = leaves.detach().amax(2, keepdim=True)
    leaves = (leaves - leaf_scales).exp()
    phrases, phrase_leaf, leaf_phrase, two_leaves = potentials.blocks(potentials.binary.exp())
    phrases = phrases.flatten(2).mT
    leaf_first, leaf_last = _absorb(leaves, leaf_phrase), _absorb(leaves, phrase_leaf.mT)
    cells: list[Tensor] = []
    scales: list[Tensor] = []
    sums: list[Tensor] = []

    def store(total: Tensor, scale: Tensor) -> None:
        sums.append(total.detach())
        peak = sums[-1].amax(2, keepdim=True)
        cells.append(total / peak)
        scales.append(scale + peak.log())

    store(_apply(_absorb(leaves[:, :-1], two_leaves), leaves[:, 1:]), leaf_scales[:, :-1] + leaf_scales[:, 1:])
    # The children at every split point of every span of one width. They grow by one split point for each width.
    left_scales, right_scales = leaf_scales[:, :-1], leaf_scales[:, 1:]
    left = right = cells[0].new_zeros(len(leaves), potentials.items - 2, 0, potentials.nonterminals)
    for width in range(3, potentials.items + 1):
        starts = potentials.items - width + 1
        left_scales = torch.cat([left_scales[:, :-1], scales[-1][:, :-1]], 2)
        right_scales = torch.cat([scales[-1][:, 1:], right_scales[:, 1:]], 2)
        split_scales = left_scales + right_scales
        scale = split_scales.amax(2, keepdim=True)
        weights = (split_scales - scale).exp()
        total = _apply(leaf_first[:, :starts], cells[-1][:, 1:] * weights[..., :1])
        total = total + _apply(leaf_last[:, -starts:], cells[-1][:, :-1] * weights[..., -1:])
        if width > 3:
            left = torch.cat([left[:, :-1], cells[-2][:, :-2, None]], 2)
            right = torch.cat([cells[-2][:, 2:, None], right[:, 1:]], 2)
            # The split points are summed first, so the rules are applied once.
            total = total + ((left * weights[..., 1:-1, None]).mT @ right).flatten(2) @ phrases
        store(total, scale)
    return ScaledChart(cells, scales, torch.cat(sums, 1).amin())
