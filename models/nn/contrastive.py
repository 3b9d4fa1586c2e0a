"""The loss that pairs sentences with objects."""

import torch
from jaxtyping import Float
from torch import Tensor


def contrastive_loss(
    sentences: Float[Tensor, "batch joint"], objects: Float[Tensor, "batch joint"], *, margin: float
) -> Float[Tensor, ""]:
    """Eq. 16 of Hong et al. (2021), divided by the size of the batch, as the other terms of Eq. 17 are."""
    scores = sentences @ objects.T
    matched = scores.diagonal()
    hinges = (scores - matched + margin).relu() + (scores - matched[:, None] + margin).relu()
    return hinges.masked_fill(torch.eye(len(scores), dtype=torch.bool, device=scores.device), 0).sum() / len(scores)
