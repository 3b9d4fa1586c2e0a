"""A batch's sampled trees, in the arrays that the kernels read and write.

Nodes and merges are numbered as in `merging.Layout`, so a merge comes after its children. The kernels take the arrays
in three tuples.

`nodes` are four tables with a row for each node:

- `vectors`, as they enter a sum: raw for a word, and of length one for a span.
- `lengths`, of a word's vector or of `left + right`.
- `products`, of the unit vector with each image. The original model adds those with the half of its scorer's first
  layer that reads the right item, then with the half that reads the left one.
- `tags`, which have no columns in the original model.

`scorer` is the weight of a linear scorer and an empty bias, or the original model's last weight and its first bias.

`sentences` are their `leaves`, their `sizes` with the markers, and `turns`: their merges in the order they are made.
"""

import numpy as np

from models.jit import Arrays, Buffer, array_of
from models.vgnsl.compiled.gradients import through_lengths, through_products, through_scorer, through_tags
from models.vgnsl.compiled.matching import match
from models.vgnsl.compiled.sampling import sample_trees
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import EPSILON
from models.vgnsl.merging import Layout


def _with_rows_for_merges(word_rows: Buffer, merges: int) -> Buffer:
    table = np.empty((len(word_rows) + merges, *word_rows.shape[1:]), word_rows.dtype)
    table[: len(word_rows)] = word_rows
    return table


class Forest:
    # As in torch, an overflow is silent. Training reports a loss that is not finite.
    @np.errstate(all="ignore")
    def __init__(self, config: VGNSLConfig, layout: Layout, noise: Buffer, words: Arrays, scorer: Arrays) -> None:
        """Sample the trees and match them to the images. `words` holds the words' embeddings, products and tags."""
        embedded, products, tags = words
        merges = len(layout.level)
        dtype = embedded.dtype
        lengths = np.sqrt(np.vecdot(embedded, embedded)).clip(min=EPSILON)
        word_tables = embedded, lengths, products / lengths[:, None], tags
        self._nodes = tuple(_with_rows_for_merges(rows, merges) for rows in word_tables)
        self._words = len(embedded)
        self._scorer = scorer
        self._takes_maximum = config.combine == "max"

        turns = np.zeros((len(layout.order), layout.width - 1), np.int64)
        turns[array_of(layout.sentence), array_of(layout.step)] = np.arange(merges)
        self._sentences = array_of(layout.leaves), array_of(layout.sizes), turns

        self._children = np.empty((merges, 2), np.int64)
        self.log_probs = np.empty(merges, dtype)
        self._candidates = np.zeros(noise.shape, np.int64)
        self._choice_slopes = np.zeros(noise.shape, dtype)
        # A sentence starts with a pair for each of its merges, and a merge makes two more at most.
        pairs = np.empty((3 * merges, 2), np.int64)
        outputs = self._children, self.log_probs, self._candidates, self._choice_slopes, pairs
        scored = sample_trees(self._sentences, noise, scorer, self._takes_maximum, EPSILON, self._nodes, outputs)
        self._pairs = pairs[:scored]
        self.rewards, self.hinge_sum, self._hinge_slopes = self._match(config, layout)

    def _match(self, config: VGNSLConfig, layout: Layout) -> Arrays:
        """Return the rewards, the sum of the hinges, and that sum's gradient with respect to the image products.

        The hinges are those of the merged spans, then of their left children, then of their right ones.
        """
        _, _, products, _ = self._nodes
        nodes = np.concatenate([array_of(layout.merge_nodes), *self._children.T])
        group_sizes = np.tile([level.sentences for level in layout.levels], 3)
        hinges, rewards = np.empty((2, 3, len(self._children)), products.dtype)
        slopes = np.zeros((len(products), len(layout.order)), products.dtype)
        match(products, nodes, group_sizes, config.margin, slopes, hinges.ravel(), rewards.ravel())
        return rewards[0] / (config.head_initial * hinges[2] + 1), np.asarray(hinges.sum()), slopes

    @np.errstate(all="ignore")
    def gradients(self, of_log_probs: Buffer, of_hinge_sum: Buffer) -> Arrays:
        """Return the gradients of the arrays in `words` and `scorer`, given those of `log_probs` and `hinge_sum`."""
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
