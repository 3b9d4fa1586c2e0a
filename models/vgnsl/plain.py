"""VG-NSL as the papers state it: a sentence at a time and a merge at a time. Slow, and the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from models.vgnsl.layers import COMBINE, Network, unit
from models.vgnsl.objective import Objective


@dataclass(frozen=True)
class Merge:
    position: int
    log_prob: Tensor
    span: Tensor
    left: Tensor
    right: Tensor


def parse(network: Network, words: Int[Tensor, " word"], positions: Sequence[int] | None = None) -> list[Merge]:
    """Run Algorithm 1 of Kojima et al., greedily or along `positions`. `words` includes the start and end markers."""
    vectors = list(network.embed(words))
    tags = [network.tag(vector) for vector in vectors]
    merges: list[Merge] = []
    while len(vectors) > 1:
        scores = network.scorer(torch.stack(tags[:-1]), torch.stack(tags[1:]))
        position = int(scores.argmax()) if positions is None else positions[len(merges)]
        left, right = vectors[position : position + 2]
        vectors[position : position + 2] = [unit(left + right)]
        tags[position : position + 2] = [COMBINE[network.config.combine](tags[position], tags[position + 1])]
        merges.append(Merge(position, scores.log_softmax(0)[position], vectors[position], unit(left), unit(right)))
    return merges


def hinge_and_reward(
    images: Float[Tensor, "group width"], spans: Sequence[Tensor], margin: float
) -> tuple[Float[Tensor, " group"], Float[Tensor, " group"]]:
    """Return the triplet loss of each span, and its concreteness, against the rest of its group."""
    similarity = images @ torch.stack(list(spans)).T
    matched = similarity.diagonal()[:, None]
    others = 1 - torch.eye(len(spans), device=images.device)
    hinge = (margin + similarity - matched).relu() + (margin + similarity.T - matched).relu()
    reward = (matched - similarity - margin).relu() + (matched - similarity.T - margin).relu()
    return (hinge * others).mean(1), (reward * others).mean(1)


def objective(
    network: Network,
    sentences: Sequence[Int[Tensor, " word"]],
    features: Float[Tensor, "sentence feature"],
    positions: Sequence[Sequence[int]],
) -> Objective:
    config = network.config
    images = network.project(features)
    parses = [parse(network, words, path) for words, path in zip(sentences, positions, strict=True)]
    max_merges = max(map(len, parses))
    log_probs = images.new_zeros(len(parses), max_merges)
    rewards = images.new_zeros(len(parses), max_merges)
    hinge_sum = images.new_zeros(())
    # Merges are compared with those at the same distance from the end of their sentence's parse.
    for distance in range(1, max_merges + 1):
        members = [row for row, merges in enumerate(parses) if len(merges) >= distance]
        group = [parses[row][-distance] for row in members]
        span_hinge, reward = hinge_and_reward(images[members], [merge.span for merge in group], config.margin)
        left_hinge, _ = hinge_and_reward(images[members], [merge.left for merge in group], config.margin)
        right_hinge, _ = hinge_and_reward(images[members], [merge.right for merge in group], config.margin)
        hinge_sum = hinge_sum + (span_hinge + left_hinge + right_hinge).sum()
        steps = [len(parses[row]) - distance for row in members]
        log_probs[members, steps] = torch.stack([merge.log_prob for merge in group])
        rewards[members, steps] = (reward / (config.head_initial * right_hinge + 1)).detach()
    return Objective(log_probs, rewards, hinge_sum)
