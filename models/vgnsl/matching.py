"""The hinge loss and the reward of all a batch's merges at once. `plain.hinge_and_reward` is the reference."""

import torch
from jaxtyping import Float
from torch import Tensor

from models.vgnsl.merging import Layout, Merges


def hinge_sum_and_rewards(
    layout: Layout, merges: Merges, similarity: Float[Tensor, "node image"], *, margin: float, head_initial: float
) -> tuple[Float[Tensor, ""], Float[Tensor, " merge"]]:
    images = torch.arange(len(layout.order), device=layout.device)
    negatives = (images < layout.group_size[:, None]) & (images != layout.sentence[:, None])
    level = layout.level
    sentence = layout.sentence
    size = layout.group_size.to(similarity.dtype)
    share = negatives / size[:, None]

    def per_image(values: Tensor) -> Tensor:
        """Return, for each merge, the sum of `values` over the spans of its group, at the merge's image."""
        return values.new_zeros(len(layout.levels), len(images)).index_add_(0, level, values)[level, sentence]

    def gaps(nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Return each span-image similarity minus that of the span's matched pair, and minus that of the image's."""
        rows = similarity.index_select(0, nodes)
        matched = rows.gather(1, sentence[:, None])
        matched_by_image = rows.new_zeros(len(layout.levels), len(images)).index_put_((level, sentence), matched[:, 0])
        return rows - matched, rows.sub_(matched_by_image.index_select(0, level))

    def totals(span_gaps: Tensor, image_gaps: Tensor) -> Tensor:
        return span_gaps.relu_().mul_(share).sum(1) + per_image(image_gaps.relu_().mul_(share))

    # The hinge is piecewise linear in the similarities, so its gradient is a count of the margins violated.
    with torch.no_grad():
        slopes = torch.zeros_like(similarity)
        hinges = []
        for nodes in (layout.merge_nodes, *merges.children.unbind(1)):
            span_gaps, image_gaps = gaps(nodes)
            if nodes is layout.merge_nodes:
                rewards = totals(torch.rsub(span_gaps, -margin), torch.rsub(image_gaps, -margin))
            hinges.append(totals(span_gaps.add_(margin), image_gaps.add_(margin)))
            violations = span_gaps.sign_().sum(1) + per_image(image_gaps.sign_())
            slope = span_gaps.add_(image_gaps).scatter_(1, sentence[:, None], -violations[:, None])
            slopes.index_add_(0, nodes, slope.div_(size[:, None]))
    linear = (similarity * slopes).sum()
    return torch.stack(hinges).sum() + (linear - linear.detach()), rewards / (head_initial * hinges[2] + 1)
