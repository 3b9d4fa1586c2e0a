"""The edge parser: a phrase starts and ends with words that start and end sentences. It only counts words.

It is written for a language that branches to the right, and reads any other backwards. Its form was the best of three
on the MSCOCO dev trees, so gold guided its design, though no run reads any.
"""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import Model
from models.structs.mbr import best_brackets

_HALFWAY = 0.3
_FINAL_BONUS = 0.05
_TIE_BREAK = 0.001
_Floats = NDArray[np.float64]


def _edge_scores(sentences: Sentences, edges: NDArray[np.int64], vocabulary_size: int) -> Tensor:
    """Score each word from 0 to 1, by how much more often than chance it is one of the tokens at `edges`."""
    chance = len(sentences) / len(sentences.ids)
    at_edge, counts = (np.bincount(ids, minlength=vocabulary_size) for ids in (sentences.ids[edges], sentences.ids))
    ratio = (at_edge + chance) / (counts + 1) / chance
    return torch.from_numpy(ratio / (ratio + _HALFWAY))


def span_scores(start: _Floats, end: _Floats) -> _Floats:
    """Score the spans of sentences of one length, by first and last word, given each word's two edge scores."""
    batch, words = start.shape
    close = end * (1 - np.pad(end[:, 1:], [(0, 0), (0, 1)]))
    scores = np.zeros((batch, words, words))
    for first in range(words - 1):
        # A chunk opens at a word that starts phrases, and no phrase closes inside it.
        chunk = (start[:, first, None] if first else 1) * (1 - close[:, first:-1]).cumprod(1)
        if first:
            chunk[:, -1] += close[:, first - 1]  # all that follows a closed phrase is a phrase too
        scores[:, first, first + 1 :] = close[:, first + 1 :] * chunk
    scores[:, :, -1] += _FINAL_BONUS
    scores += _TIE_BREAK * np.arange(1, words + 1) / words
    return scores


class EdgeParser(Model):
    starts: Tensor
    ends: Tensor

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.register_buffer("starts", torch.zeros(vocabulary_size, dtype=torch.float64))
        self.register_buffer("ends", torch.zeros(vocabulary_size, dtype=torch.float64))

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        words = train.sentences
        past_last = words.lengths.cumsum()
        self.starts.copy_(_edge_scores(words, past_last - words.lengths, len(self.starts)))
        self.ends.copy_(_edge_scores(words, past_last - 1, len(self.ends)))

    def parse(self, sentences: Sentences) -> Brackets:
        start = self.starts.cpu().numpy()
        end = self.ends.cpu().numpy()

        def scores(rows: NDArray[np.int64]) -> _Floats:
            ids = sentences.padded(rows)
            return span_scores(start[ids], end[ids])

        return best_brackets(sentences.lengths, scores)
