"""A model's vocabulary, cut down to the commonest words."""

import numpy as np
import torch
from torch import Tensor, nn

from data_pipelines.sentences import SPECIAL_WORDS, UNKNOWN, Sentences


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
