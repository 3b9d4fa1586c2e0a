"""From the networks' logits to the tables that the chart reads, and back."""

import numpy as np

from models.jit import Buffer


def _softmax(logits: Buffer, axis: int) -> Buffer:
    weights: Buffer = np.exp(logits - logits.max(axis, keepdims=True))
    weights /= weights.sum(axis, keepdims=True)
    return weights


def _through_softmax(probabilities: Buffer, gradient: Buffer, axis: int) -> Buffer:
    of_logits: Buffer = probabilities * gradient
    of_logits -= probabilities * of_logits.sum(axis, keepdims=True)
    return of_logits


class RulesPass:
    """`LowRankPCFG.grammar` and then `LowRankRules.of`."""

    def __init__(self, root: Buffer, parents: Buffer, left: Buffer, right: Buffer) -> None:
        self._root = _softmax(root, 1)
        self._parents = _softmax(parents, 1)
        self._children = _softmax(np.concatenate([left, right], 1), 0)
        self._nonterminals = self._children[: len(parents)]
        self.leaves = self._children[len(parents) :]
        self.phrases = self._parents.T @ self._nonterminals
        self.root = self._root[0] @ self._parents

    def gradients(self, of_leaves: Buffer, of_phrases: Buffer, of_root: Buffer) -> list[Buffer]:
        """Return the gradients of the four tables of logits."""
        of_parents = self._nonterminals @ of_phrases.T + self._root.T * of_root
        of_children = _through_softmax(self._children, np.concatenate([self._parents @ of_phrases, of_leaves]), 0)
        rank = len(of_root)
        return [
            _through_softmax(self._root, self._parents @ of_root, 1),
            _through_softmax(self._parents, of_parents, 1),
            of_children[:, :rank],
            of_children[:, rank:],
        ]


class LexiconPass:
    """`LowRankPCFG.lexicon` at some distinct words, as `probabilities` times the exponential of each word's scale.

    It overwrites the logits, which are the largest table of a step.
    """

    def __init__(self, logits: Buffer, words: Buffer) -> None:
        self._words = words
        logits -= logits.max(1, keepdims=True)
        chosen = logits.take(words, 1)
        self._unnormalised = np.exp(logits, out=logits)
        self._totals = self._unnormalised.sum(1, keepdims=True)
        chosen -= np.log(self._totals)
        self.scales: Buffer = chosen.max(0)
        self.probabilities: Buffer = np.exp(chosen - self.scales)
        """A row for each preterminal, and a column for each of the words."""

    def gradient(self, of_probabilities: Buffer) -> Buffer:
        of_chosen = of_probabilities * self.probabilities
        of_logits: Buffer = self._unnormalised * (-of_chosen.sum(1, keepdims=True) / self._totals)
        of_logits[:, self._words] += of_chosen
        return of_logits
