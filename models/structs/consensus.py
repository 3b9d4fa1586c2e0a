"""The consensus of several parses: the tree of minimum Bayes risk under their votes."""

import zlib
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences
from models.structs.mbr import best_brackets

Ties = Literal["drawn", "earlier"]
"""Which of two trees with equal votes wins: one drawn by the sentence's words, or that with the earlier split."""
# Summed over a tree, it is still far under any real difference in votes.
_TIE_BREAK = 1e-6


def equal_shares(groups: Sequence[Hashable]) -> list[float]:
    """A weight for each member, so that every group has the same say, however many members it has."""
    sizes = Counter(groups)
    return [1 / sizes[group] for group in groups]


def _tie_breaks(sentences: Sentences, rows: NDArray[np.int64], length: int) -> NDArray[np.float64]:
    """Draw a tiny score for each span, from the sentence's words alone, so that its tree is the same in any company."""
    streams = (np.random.Generator(np.random.SFC64(zlib.crc32(sentences[row].tobytes()))) for row in rows)
    return _TIE_BREAK * np.stack([stream.random((length, length)) for stream in streams])


def consensus(
    parses: Sequence[Brackets], sentences: Sentences, weights: Sequence[float] | None = None, *, ties: Ties = "drawn"
) -> Brackets:
    """For each sentence, the binary tree whose spans have the most votes.

    If the members are binary too, no binary tree has a higher mean F1 with them.
    """
    lengths = parses[0].lengths
    if not len(lengths):
        return parses[0]
    if not all(np.array_equal(parse.lengths, lengths) for parse in parses):
        raise ValueError("the parses are not of the same sentences")
    shares = np.ones(len(parses)) if weights is None else np.asarray(weights, dtype=np.float64)
    keys, places = np.unique(np.concatenate([parse.keys for parse in parses]), return_inverse=True)
    votes = np.bincount(places, np.repeat(shares / shares.sum(), [len(parse.keys) for parse in parses]), len(keys))
    voted = Brackets(lengths, keys)
    sentence = voted.sentence
    first = voted.start
    last = voted.end - 1
    span_lengths = lengths[sentence]

    def chart_of(rows: NDArray[np.int64]) -> NDArray[np.float64]:
        length = lengths[rows[0]]
        mask = (span_lengths == length) & (rows[0] <= sentence) & (sentence <= rows[-1])
        chart = np.zeros((len(rows), length, length))
        chart[np.searchsorted(rows, sentence[mask]), first[mask], last[mask]] = votes[mask]
        return chart + _tie_breaks(sentences, rows, length) if ties == "drawn" else chart

    return best_brackets(lengths, chart_of)
