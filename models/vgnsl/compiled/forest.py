"""A batch's sampled trees, in the arrays that the kernels read and write."""

import numpy as np

from models.jit import Array, Arrays, array_of
from models.vgnsl.compiled.gradients import through_lengths, through_products, through_scorer, through_tags
from models.vgnsl.compiled.matching import match
from models.vgnsl.compiled.sampling import sample_trees
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import EPSILON
from models.vgnsl.merging import Layout


def _with_rows_for_merges(of_words: Array, merges: int) -> Array:
    table = np.empty((len(of_words) + merges, *of_words.shape[1:]), of_words.dtype)
    table[: len(of_words)] = of_words
    return table


class Forest:
    # As in torch, an overflow is silent. Training reports a loss that is not finite.
    @np.errstate(all="ignore")
    def __init__(self, config: VGNSLConfig, layout: Layout, noise: Array, words: Arrays, scorer: Arrays) -> None:
        """`words` are the words' embeddings, the products of those, and their tags."""
        embedded, products, tags = words
        merges, real = len(layout.level), embedded.dtype
        lengths = np.sqrt(np.vecdot(embedded, embedded)).clip(min=EPSILON)
        of_words = embedded, lengths, products / lengths[:, None], tags
        self._nodes = tuple(_with_rows_for_merges(rows, merges) for rows in of_words)
        self._words, self._scorer, self._takes_maximum = len(embedded), scorer, config.combine == "max"

        turns = np.zeros((len(layout.order), layout.width - 1), np.int64)
        turns[array_of(layout.sentence), array_of(layout.step)] = np.arange(merges)
        self._sentences = array_of(layout.leaves), array_of(layout.sizes), turns

        self._children, self.log_probs = np.empty((merges, 2), np.int64), np.empty(merges, real)
        self._candidates, self._choice_slopes = np.zeros(noise.shape, np.int64), np.zeros(noise.shape, real)
        # A sentence starts with a pair for each of its merges, and a merge makes two more at most.
        pairs = np.empty((3 * merges, 2), np.int64)
        found = self._children, self.log_probs, self._candidates, self._choice_slopes, pairs
        scored = sample_trees(self._sentences, noise, scorer, self._takes_maximum, EPSILON, self._nodes, found)
        self._pairs = pairs[:scored]
        self.rewards, self.hinge_sum, self._hinge_slopes = self._match(config, layout)

    def _match(self, config: VGNSLConfig, layout: Layout) -> Arrays:
        """The merged spans, then their left children, then their right ones."""
        _, _, products, _ = self._nodes
        nodes = np.concatenate([array_of(layout.merge_nodes), *self._children.T])
        group_sizes = np.tile([level.sentences for level in layout.levels], 3)
        hinges, rewards = np.empty((2, 3, len(self._children)), products.dtype)
        slopes = np.zeros((len(products), len(layout.order)), products.dtype)
        match(products, nodes, group_sizes, config.margin, slopes, hinges.ravel(), rewards.ravel())
        return rewards[0] / (config.head_initial * hinges[2] + 1), np.asarray(hinges.sum()), slopes

    @np.errstate(all="ignore")
    def gradients(self, of_log_probs: Array, of_hinge_sum: Array) -> Arrays:
        """Of `words` and `scorer`."""
        vectors, lengths, products, tags = self._nodes
        of_embedded, of_lengths, of_products, of_tags = map(np.zeros_like, (vectors[: self._words], *self._nodes[1:]))
        of_scorer = tuple(map(np.zeros_like, self._scorer))
        np.multiply(self._hinge_slopes, of_hinge_sum, out=of_products[:, : self._hinge_slopes.shape[1]])
        of_choices = self._choice_slopes * of_log_probs[:, None]
        of_scores = np.bincount(self._candidates.ravel(), of_choices.ravel()).astype(vectors.dtype)

        through_scorer(of_scores, self._pairs, self._nodes, self._scorer, of_products, of_tags, of_scorer)
        through_tags(self._children, tags, self._takes_maximum, of_tags)
        through_products(self._children, lengths, products, of_products, of_lengths)
        through_lengths(self._sentences, self._children, self._nodes, of_lengths, of_embedded)
        return of_embedded, of_products[: self._words], of_tags[: self._words], *of_scorer
