"""The hinge loss and the reward of every merge of every seed. `plain.hinge_and_reward` is the reference."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor


def hinges_and_rewards(
    similarity: Float[Tensor, "seed sentence level 3 image"],
    at_work: Bool[Tensor, "seed sentence level"],
    *,
    margin: float,
    head_initial: float,
) -> tuple[Float[Tensor, "seed sentence level 3"], Float[Tensor, "seed sentence level"]]:
    """Return each merge's hinges and reward. The axis of size 3 is the merged span, its left child and its right."""
    sentences = torch.arange(at_work.shape[1], device=at_work.device)
    others = sentences[:, None, None] != sentences
    is_negative = (at_work[..., None] & at_work.mT[:, None] & others)[:, :, :, None]
    group_size = at_work.sum(1, keepdim=True).clamp_min(1)[..., None]

    def mean_violation(scores: Tensor, margin: float) -> Tensor:
        """Return each span's mean hinge against the other images, plus its image's against the other spans."""
        offset = margin - scores.diagonal(dim1=1, dim2=4)
        negatives = scores.where(is_negative, scores.new_full((), -torch.inf))
        span_hinges = (negatives + offset.movedim(3, 1)[..., None]).relu_().sum(4)
        image_hinges = (negatives + offset[:, None]).relu_().sum(1).movedim(3, 1)
        return (span_hinges + image_hinges) / group_size

    hinges = mean_violation(similarity, margin)
    rewards = mean_violation(-similarity.detach()[:, :, :, :1], -margin)[..., 0]
    return hinges, rewards / (head_initial * hinges.detach()[..., 2] + 1)
