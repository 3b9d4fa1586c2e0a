"""A model's vocabulary, cut down to the commonest words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.sentences import SPECIAL_WORDS, UNKNOWN, Sentences
from data_pipelines.tokens import LONGEST_ENDING, ending_of

_ENDINGS = 250
_LEAST_COUNT = 2


class CommonWords(nn.Module):
    """Renumbers the commonest words of the training set, and reads the rest as unknown."""

    numbers: Tensor
    words: Tensor

    def __init__(self, vocabulary_size: int, limit: int) -> None:
        super().__init__()
        self.size = min(vocabulary_size, limit)
        self.register_buffer("words", torch.arange(self.size))
        self.register_buffer("numbers", torch.empty(vocabulary_size, dtype=torch.int64))
        self._number()

    def _number(self) -> None:
        self.numbers.fill_(UNKNOWN)[self.words] = torch.arange(self.size, device=self.words.device)

    def count(self, sentences: Sentences) -> None:
        counts = np.bincount(sentences.ids, minlength=len(self.numbers)).astype(np.float64)
        counts[: len(SPECIAL_WORDS)] = np.inf
        self.words.copy_(torch.from_numpy(np.sort((-counts).argsort(kind="stable")[: self.size])))
        self._number()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.numbers[tokens]


class SpelledWords(nn.Module):
    """Keeps the commonest words. It reads a rarer word as its capital, or else as its longest common ending."""

    endings: Tensor

    def __init__(self, vocabulary_size: int, limit: int) -> None:
        super().__init__()
        self.common = CommonWords(vocabulary_size, limit)
        self.register_buffer("endings", torch.zeros(_ENDINGS, dtype=torch.int64))
        self._capital = self.common.size + _ENDINGS
        self.size = self._capital + 1

    def _numbers(self, sentences: Sentences) -> NDArray[np.int64]:
        return self.common.numbers.cpu().numpy()[sentences.ids]

    def count(self, sentences: Sentences) -> None:
        self.common.count(sentences)
        is_too_rare = np.bincount(sentences.ids, minlength=len(self.common.numbers)) < _LEAST_COUNT
        self.common.numbers[torch.from_numpy(is_too_rare).to(self.endings.device)] = UNKNOWN
        if sentences.spellings is None:
            return
        rare = sentences.spellings[self._numbers(sentences) == UNKNOWN]
        every_ending = np.concatenate([ending_of(rare[rare > 0], size) for size in range(1, LONGEST_ENDING + 1)])
        endings, counts = np.unique(every_ending, return_counts=True)
        commonest = endings[(-counts).argsort(kind="stable")[:_ENDINGS]]
        self.endings.copy_(torch.from_numpy(np.sort(np.pad(commonest, (0, _ENDINGS - len(commonest))))))

    def read(self, sentences: Sentences) -> Sentences:
        """Return the sentences with this vocabulary's numbers for their ids."""
        numbers = self._numbers(sentences)
        if sentences.spellings is not None:
            rare = np.flatnonzero(numbers == UNKNOWN)
            spellings = sentences.spellings[rare]
            known = self.endings.cpu().numpy()
            for size in range(1, LONGEST_ENDING + 1):
                endings = ending_of(spellings, size)
                is_known = np.isin(endings, known)
                numbers[rare[is_known]] = self.common.size + known.searchsorted(endings[is_known])
            numbers[rare[spellings < 0]] = self._capital
        return replace(sentences, ids=numbers.astype(np.int32))

    def ids_of(self, numbers: Sequence[int]) -> list[int]:
        """Return the corpus's ids of these words. A spelling stands for an unknown word."""
        return [int(self.common.words[number]) if number < self.common.size else UNKNOWN for number in numbers]
