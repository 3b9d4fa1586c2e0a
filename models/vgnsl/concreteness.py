"""The concreteness of single words, as Shi et al. (2019) derive it from the reward."""

import numpy as np
import torch
from numpy.typing import NDArray

from data_pipelines.batching import shuffled_batches
from data_pipelines.corpus import Split
from models.nn.layers import real_positions
from models.vgnsl.layers import Network, unit

_GROUP, _SEED = 128, 0


@torch.no_grad()
def word_rewards(network: Network, train: Split) -> NDArray[np.float64]:
    """Each word's reward as a span of its own, averaged over its captions; NaN for a word that has none.

    Its rivals are the other images of a seeded batch, each with one of its own words.
    """
    device, margin, chance = network.frozen.device, network.config.margin, np.random.RandomState(_SEED)
    vectors = unit(network.embed(torch.arange(len(network.frozen), device=device)))
    sums, counts = np.zeros(len(vectors)), np.zeros(len(vectors))
    for batch in shuffled_batches(train, size=_GROUP, seed=_SEED, device=device):
        captions, places = real_positions(batch.lengths, batch.tokens).nonzero(as_tuple=True)
        words, images = batch.tokens[captions, places], network.project(batch.images)
        rivals = batch.tokens[torch.arange(len(images)), torch.from_numpy(chance.randint(batch.lengths.numpy()))]
        similarity = vectors[words] @ images.T
        own = similarity.gather(1, captions[:, None])
        gains = (own - similarity - margin).relu() + (own - (images @ vectors[rivals].T)[captions] - margin).relu()
        np.add.at(sums, words.cpu().numpy(), gains.scatter_(1, captions[:, None], 0).mean(1).cpu().numpy())
        np.add.at(counts, words.cpu().numpy(), 1)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
