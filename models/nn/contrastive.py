"""The loss that pairs sentences with objects."""

import torch
from jaxtyping import Float
from torch import Tensor


def contrastive_loss(
    sentences: Float[Tensor, "batch joint"],
    objects: Float[Tensor, "batch joint"],
    *,
    margin: float,
    negatives: str = "sum",
) -> Float[Tensor, ""]:
    """Return the hinge loss of Hong et al. (2021), Eq. 16, divided by the batch size as Eq. 17's other terms are.

    The paper sums over the negatives. Its release takes their mean, over the whole batch.
    """
    scores = sentences @ objects.T
    matched = scores.diagonal()
    hinges = (scores - matched + margin).relu() + (scores - matched[:, None] + margin).relu()
    hinges = hinges.masked_fill(torch.eye(len(scores), dtype=torch.bool, device=scores.device), 0)
    return hinges.mean() if negatives == "mean" else hinges.sum() / len(scores)
