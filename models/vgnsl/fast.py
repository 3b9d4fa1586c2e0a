"""The objective as training computes it: sample the trees first, then take the loss of all merges at once.

It hands over to `compiled/` where it can. Tests hold both equal to `plain.py`.
"""

from collections.abc import Callable
from functools import partial

import torch
from jaxtyping import Float
from torch import Tensor

from data_pipelines.batching import Batch
from models.jit import compiles_for
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import MLPScorer, Network
from models.vgnsl.matching import hinge_sum_and_rewards
from models.vgnsl.merging import Choose, Layout, Merges, gumbel_noise, merge_all, sampler
from models.vgnsl.nodes import OriginalNodes, TagNodes
from models.vgnsl.objective import Objective
from models.vgnsl.spans import SpanVectors


def objective(network: Network, batch: Batch, chooser: Callable[[Layout], Choose] = sampler) -> Objective:
    """Sample a tree for each sentence of a batch, and return the objective.

    With the default chooser, the compiled form takes over where it can. It samples from the same noise.
    """
    config = network.config
    layout = Layout(batch.tokens, batch.lengths)
    images = network.project(batch.images).index_select(0, layout.order)
    if chooser is sampler and has_compiled_form(config) and compiles_for(images):
        from models.vgnsl.compiled.objective import objective as compiled_objective

        return compiled_objective(network, layout, images, gumbel_noise(layout))
    vectors = SpanVectors(layout, network.embed(layout.words))
    if config.is_original and isinstance(network.scorer, MLPScorer):
        nodes = OriginalNodes(vectors, network.scorer)
        merges = merge_all(layout, nodes, chooser(layout))
        products = vectors.times(torch.cat([images, nodes.first_layer]))
        similarity, halves = products.split([len(images), len(nodes.first_layer)], dim=1)
        log_probs = _log_probs(layout, merges, partial(nodes.score_from, halves))
    else:
        tags = TagNodes(layout, network.tag(vectors.embedded), network.scorer, config.combine)
        merges = merge_all(layout, tags, chooser(layout))
        for level in layout.levels:
            vectors.merge(level, merges.spans[level.merges])
        similarity = vectors.times(images)
        log_probs = _log_probs(layout, merges, tags.score)
    hinge_sum, rewards = hinge_sum_and_rewards(
        layout, merges, similarity.contiguous(), margin=config.margin, head_initial=config.head_initial
    )
    return Objective(layout.by_sentence(log_probs), layout.by_sentence(rewards), hinge_sum)


def has_compiled_form(config: VGNSLConfig) -> bool:
    return config.is_original or (config.score != "mlp" and config.combine != "normalized_sum")


def _log_probs(layout: Layout, merges: Merges, score: Callable[[Tensor, Tensor], Tensor]) -> Float[Tensor, " merge"]:
    """Return each merge's log probability. A pair stays a candidate over many levels, and is scored once."""
    nodes = len(layout.words) + len(layout.level)
    candidates = (layout.columns[:-2] < layout.choices[:, None]).nonzero(as_tuple=True)
    pairs, pair_index = (merges.items[:, :-1] * nodes + merges.items[:, 1:])[candidates].unique(return_inverse=True)
    scores = score(pairs // nodes, pairs % nodes)
    table = scores.new_full((len(layout.level), layout.width - 1), -torch.inf)
    return (
        table.index_put_(candidates, scores.index_select(0, pair_index)).log_softmax(1).gather(1, merges.position)[:, 0]
    )
