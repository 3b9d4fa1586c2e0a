"""The kernels as one differentiable function, between torch's matrix products."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from models.jit import array_of
from models.vgnsl.compiled.forest import Forest
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import MLPScorer, Network
from models.vgnsl.merging import Layout
from models.vgnsl.objective import Objective


def objective(
    network: Network, layout: Layout, images: Float[Tensor, "sentence width"], noise: Float[Tensor, "merge position"]
) -> Objective:
    """Return the objective of trees in which each merge takes the position with the highest score plus noise.

    `images` are in the layout's order.
    """
    embedded = network.embed(layout.words)
    scorer = network.scorer
    scoring: tuple[Tensor, ...]
    if isinstance(scorer, MLPScorer):
        matrix = torch.cat([images, *scorer.hidden.weight.chunk(2, dim=1)])
        scoring = embedded.new_empty(len(embedded), 0), scorer.out.weight[0], scorer.hidden.bias
    else:
        matrix = images
        scoring = network.tag(embedded), scorer.weight[0], embedded.new_empty(0)
    log_probs, rewards, hinge_sum = _SampleAndMatch.apply(  # type: ignore[no-untyped-call]
        network.config, layout, noise.to(embedded.dtype), embedded, embedded @ matrix.T, *scoring
    )
    return Objective(layout.by_sentence(log_probs), layout.by_sentence(rewards), hinge_sum)


class _SampleAndMatch(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, config: VGNSLConfig, layout: Layout, noise: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
        embedded, products, tags, weight, bias = map(array_of, inputs)
        ctx.forest = forest = Forest(config, layout, array_of(noise), (embedded, products, tags), (weight, bias))
        log_probs, rewards, hinge_sum = map(torch.from_numpy, (forest.log_probs, forest.rewards, forest.hinge_sum))
        ctx.mark_non_differentiable(rewards)
        return log_probs, rewards, hinge_sum

    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        of_log_probs, _, of_hinge_sum = map(array_of, of_outputs)
        return None, None, None, *map(torch.from_numpy, ctx.forest.gradients(of_log_probs, of_hinge_sum))
