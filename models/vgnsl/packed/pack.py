"""VG-NSL's objective for several seeds, from their stacked weights and a batch for each.

Every tensor has the seed as its first axis, and no operator mixes seeds. A step's shapes follow from those of its
inputs, and it reads no value back to the host, so it can be replayed as a CUDA graph. It scatters nothing but the
embedding's gradient, since a GPU must sort in order to scatter deterministically.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding

from data_pipelines.corpus import Split
from models.vgnsl.layers import Network, unit
from models.vgnsl.packed.batches import Batches, ResidentSplit
from models.vgnsl.packed.matching import hinges_and_rewards
from models.vgnsl.packed.merging import PackedTrees, merge_all, pick
from models.vgnsl.packed.nodes import PackedOriginalNodes, PackedTagNodes, linear


class Terms(NamedTuple):
    """Each merge's terms of the loss. They are zero at the levels before a sentence's parse starts."""

    log_probs: Float[Tensor, "seed sentence level"]
    rewards: Float[Tensor, "seed sentence level"]
    hinges: Float[Tensor, "seed sentence level"]


class VGNSLPack:
    def __init__(self, network: Network, train: Split, batch_size: int) -> None:
        if not network.config.trains_together:
            raise ValueError(f"{network.config.name} has no packed form")
        self._config = network.config
        self._frozen = network.frozen
        self.split = ResidentSplit(train, batch_size, network.frozen.device)

    def draw(self, rows: Sequence[NDArray[np.int64]], streams: Sequence[torch.Generator]) -> Sequence[Tensor]:
        return self.split.draw(rows, streams)

    def losses(self, weights: Mapping[str, Tensor], drawn: Sequence[Tensor]) -> dict[str, Tensor]:
        batches = self.split.batches(*drawn)
        terms = self.terms({name.removeprefix("network."): value for name, value in weights.items()}, batches)
        totals = torch.stack([terms.hinges, -terms.log_probs * terms.rewards, terms.rewards]).sum((2, 3))
        matching, reinforce, reward = totals / (batches.sizes > 0).sum(1)
        return {
            "loss": reinforce + matching,
            "matching_loss": matching,
            "reinforce_loss": reinforce,
            "reward": reward,
        }

    def terms(self, weights: Mapping[str, Tensor], batches: Batches) -> Terms:
        """Sample trees for the batches, and return each merge's terms. The weights are named as in a `Network`."""
        config = self._config
        embedded = self._embed(weights["embedding.weight"], batches.tokens)
        nodes = (
            PackedOriginalNodes(weights, embedded)
            if config.is_original
            else PackedTagNodes(weights, embedded, config.combine)
        )
        trees = PackedTrees(batches, merge_all(batches.noise, nodes), embedded.dtype)
        unit_weights = nodes.spans.unit_weights(trees)

        images = linear(batches.images, weights["image.weight"]) + weights["image.bias"][:, None]
        word_similarity = linear(embedded, unit(images) if config.normalizes_images else images)
        similarity = (pick(unit_weights, trees.families).flatten(2, 3) @ word_similarity).unflatten(2, (-1, 3))
        hinges, rewards = hinges_and_rewards(
            similarity, batches.at_work, margin=config.margin, head_initial=config.head_initial
        )
        return Terms(trees.log_probs(nodes.score_pairs(trees, unit_weights)), rewards, hinges.sum(3))

    def _embed(self, tables: Float[Tensor, "seed word width"], tokens: Tensor) -> Tensor:
        offsets = tables.shape[1] * torch.arange(len(tables), device=tables.device)
        learned = embedding(tokens + offsets[:, None, None], tables.flatten(0, 1))
        return torch.cat([embedding(tokens, self._frozen), learned], dim=3) if self._frozen.shape[1] else learned
