"""The hinge loss and the reward of every merge of every seed. `plain.hinge_and_reward` states them."""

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
    """The axis of three is a merged span, its left child and its right child."""
    sentences = torch.arange(at_work.shape[1], device=at_work.device)
    others = sentences[:, None, None] != sentences
    is_rival = (at_work[..., None] & at_work.mT[:, None] & others)[:, :, :, None]
    group_size = at_work.sum(1, keepdim=True).clamp_min(1)[..., None]

    def mean_violation(scores: Tensor, margin: float) -> Tensor:
        """By how much a span prefers other images to its own, and its image prefers other spans."""
        handicap = margin - scores.diagonal(dim1=1, dim2=4)
        rivals = scores.where(is_rival, scores.new_full((), -torch.inf))
        of_span = (rivals + handicap.movedim(3, 1)[..., None]).relu_().sum(4)
        of_image = (rivals + handicap[:, None]).relu_().sum(1).movedim(3, 1)
        return (of_span + of_image) / group_size

    hinges = mean_violation(similarity, margin)
    rewards = mean_violation(-similarity.detach()[:, :, :, :1], -margin)[..., 0]
    return hinges, rewards / (head_initial * hinges.detach()[..., 2] + 1)
