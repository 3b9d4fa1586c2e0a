"""The hinge loss and the reward of all a batch's merges at once. `plain.hinge_and_reward` states them."""

import torch
from jaxtyping import Float
from torch import Tensor

from models.vgnsl.merging import Layout, Merges


def hinge_sum_and_rewards(
    layout: Layout, merges: Merges, similarity: Float[Tensor, "node image"], *, margin: float, head_initial: float
) -> tuple[Float[Tensor, ""], Float[Tensor, " merge"]]:
    images = torch.arange(len(layout.order), device=layout.device)
    rivals = (images < layout.group_size[:, None]) & (images != layout.sentence[:, None])
    level, sentence, size = layout.level, layout.sentence, layout.group_size.to(similarity.dtype)
    share = rivals / size[:, None]

    def per_image(values: Tensor) -> Tensor:
        """For each merge, what the rival spans of its group add up to at its image."""
        return values.new_zeros(len(layout.levels), len(images)).index_add_(0, level, values)[level, sentence]

    def gaps(nodes: Tensor) -> tuple[Tensor, Tensor]:
        """By how much a span prefers each image to its own, and each image prefers this span to its own."""
        rows = similarity.index_select(0, nodes)
        own = rows.gather(1, sentence[:, None])
        own_of_images = rows.new_zeros(len(layout.levels), len(images)).index_put_((level, sentence), own[:, 0])
        return rows - own, rows.sub_(own_of_images.index_select(0, level))

    def totals(of_span: Tensor, of_image: Tensor) -> Tensor:
        return of_span.relu_().mul_(share).sum(1) + per_image(of_image.relu_().mul_(share))

    # The hinge is piecewise linear in the similarities, so its gradient is a count of the margins violated.
    with torch.no_grad():
        slopes = torch.zeros_like(similarity)
        hinges = []
        for nodes in (layout.merge_nodes, *merges.children.unbind(1)):
            of_span, of_image = gaps(nodes)
            if nodes is layout.merge_nodes:
                rewards = totals(torch.rsub(of_span, -margin), torch.rsub(of_image, -margin))
            hinges.append(totals(of_span.add_(margin), of_image.add_(margin)))
            violations = of_span.sign_().sum(1) + per_image(of_image.sign_())
            slope = of_span.add_(of_image).scatter_(1, sentence[:, None], -violations[:, None])
            slopes.index_add_(0, nodes, slope.div_(size[:, None]))
    linear = (similarity * slopes).sum()
    return torch.stack(hinges).sum() + (linear - linear.detach()), rewards / (head_initial * hinges[2] + 1)
