"""The concreteness of single words, as Shi et al. (2019) derive it from the reward."""

import numpy as np
import torch
from numpy.typing import NDArray

from data_pipelines.batching import shuffled_batches
from data_pipelines.corpus import Split
from models.nn.layers import real_positions
from models.vgnsl.layers import Network, unit

_BATCH_SIZE = 128
_SEED = 0


@torch.no_grad()
def word_rewards(network: Network, train: Split) -> NDArray[np.float64]:
    """Return each word's reward as a one-word span, averaged over its captions, or NaN if it is in none.

    The negatives are the other images of a seeded batch, each with one word of its caption.
    """
    device = network.frozen.device
    margin = network.config.margin
    rng = np.random.RandomState(_SEED)
    vectors = unit(network.embed(torch.arange(len(network.frozen), device=device)))
    sums = np.zeros(len(vectors))
    counts = np.zeros(len(vectors))
    for batch in shuffled_batches(train, size=_BATCH_SIZE, seed=_SEED, device=device):
        captions, positions = real_positions(batch.lengths, batch.tokens).nonzero(as_tuple=True)
        words = batch.tokens[captions, positions]
        images = network.project(batch.images)
        negatives = batch.tokens[torch.arange(len(images)), torch.from_numpy(rng.randint(batch.lengths.numpy()))]
        similarity = vectors[words] @ images.T
        match = similarity.gather(1, captions[:, None])
        gains = (match - similarity - margin).relu() + (
            match - (images @ vectors[negatives].T)[captions] - margin
        ).relu()
        np.add.at(sums, words.cpu().numpy(), gains.scatter_(1, captions[:, None], 0).mean(1).cpu().numpy())
        np.add.at(counts, words.cpu().numpy(), 1)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
