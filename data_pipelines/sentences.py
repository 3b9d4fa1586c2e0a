"""Sentences as word ids, and the vocabulary that gives the ids."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError

SPECIAL_WORDS = ("<pad>", "<start>", "<end>", "<unk>")
PAD, START, END, UNKNOWN = range(4)
MAX_WORDS = 250


def fold(word: str) -> str:
    """Return a word in the form used for look-up and comparison: lower case, in Unicode NFC."""
    return unicodedata.normalize("NFC", word.lower())


def check_length(words: Sequence[str], where: str) -> None:
    if len(words) > MAX_WORDS:
        raise InputError(f"{where}: {len(words):,} words, over the limit of {MAX_WORDS} for a sentence")


@dataclass(frozen=True)
class Sentences:
    """Word ids of many sentences, end to end, without markers."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self._starts[row] : self._starts[row] + self.lengths[row]]

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    def select(self, rows: NDArray[np.int64]) -> "Sentences":
        return Sentences(np.concatenate([self.ids[:0], *(self[row] for row in rows)]), self.lengths[rows])

    def padded(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        columns = np.arange(self.lengths[rows].max())
        mask = columns < self.lengths[rows, None]
        matrix = np.full(mask.shape, PAD, dtype=np.int64)
        matrix[mask] = self.ids[(self._starts[rows, None] + columns)[mask]]
        return matrix


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]
    """The words in order of id, beginning with `SPECIAL_WORDS`."""

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def of(cls, captions: Iterable[str]) -> Self:
        seen = {word for caption in captions for word in fold(caption).split()}
        return cls((*SPECIAL_WORDS, *sorted(seen - set(SPECIAL_WORDS))))

    @cached_property
    def ids(self) -> dict[str, int]:
        # Last to first, so that among spellings of one word the lower-case one, else the first, wins.
        folded = {fold(word): index for index, word in reversed(list(enumerate(self.words)))}
        return folded | {word: index for index, word in enumerate(self.words) if word in folded}

    def encode(self, captions: Iterable[str]) -> Sentences:
        """Look up the words of captions that are split at spaces."""
        ids: list[int] = []
        lengths = []
        for caption in captions:
            words = fold(caption).split()
            ids.extend([self.ids.get(word, UNKNOWN) for word in words])
            lengths.append(len(words))
        return Sentences(np.array(ids, dtype=np.int32), np.array(lengths, dtype=np.int64))
