"""Training batches, cut from arrays that many trials share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from data_pipelines.corpus import Split


@dataclass(frozen=True)
class Batch:
    tokens: Int[Tensor, "batch word"]
    """Word ids without markers, padded with 0."""
    lengths: Int[Tensor, " batch"]
    """On the CPU, since lengths decide shapes."""
    images: Float[Tensor, "batch feature"]


def shuffled_batches(
    split: Split, *, size: int, seed: int, device: torch.device, max_length: int | None = None
) -> Iterator[Batch]:
    """One epoch. Not sorted by length, which would change the negatives of a contrastive loss."""
    if split.images is None:
        raise ValueError("training needs image features")
    order = np.random.RandomState(seed).permutation(len(split.sentences))
    if max_length is not None:
        order = order[split.sentences.lengths[order] <= max_length]
    for first in range(0, len(order), size):
        rows = order[first : first + size]
        yield Batch(
            tokens=torch.from_numpy(split.sentences.padded(rows)).to(device),
            lengths=torch.from_numpy(split.sentences.lengths[rows]),
            images=torch.from_numpy(split.images.features[split.images.rows[rows]]).to(device),
        )
