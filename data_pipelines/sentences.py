"""Sentences as word ids, and the vocabulary that gives the ids."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.tokens import is_number, is_punctuation, spelling

SPECIAL_WORDS = ("<pad>", "<start>", "<end>", "<unk>")
PAD, START, END, UNKNOWN = range(4)
PUNCTUATION = -1
MAX_WORDS = 250
_BY_TOKEN = ("ids", "word_ids", "spellings", "segments", "form_ids")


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
    word_ids: NDArray[np.int32] | None = None
    """The ids again, with `PUNCTUATION` for punctuation and one id for all numbers, in the vocabulary or not."""
    features: NDArray[np.float32] | None = None
    """A language model's features of each sentence, if the parser reads them."""
    spellings: NDArray[np.int64] | None = None
    """Each token's last three characters and whether it has a capital, as `tokens.spelling` packs them."""
    segments: NDArray[np.int32] | None = None
    """With `tokens=segments`, a number for each word. Two neighbours differ in it if punctuation stood between them."""
    forms: tuple[str, ...] = field(default=(), repr=False)
    """The distinct tokens, as they are written."""
    form_ids: NDArray[np.int32] | None = None
    """Each token's place among the `forms`."""

    def __len__(self) -> int:
        return len(self.lengths)

    def words(self, row: int) -> list[str]:
        """Return a sentence as strings, unknown words too. Made-up sentences, as in `check_model`, give their ids."""
        if self.form_ids is None:
            return list(map(str, self[row].tolist()))
        start = self._starts[row]
        return [self.forms[form] for form in self.form_ids[start : start + self.lengths[row]].tolist()]

    def __getitem__(self, row: int) -> NDArray[np.int32]:
        return self.ids[self._starts[row] : self._starts[row] + self.lengths[row]]

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    def select(self, rows: NDArray[np.int64]) -> "Sentences":
        lengths = self.lengths[rows]
        tokens = np.arange(lengths.sum()) + (self._starts[rows] - lengths.cumsum() + lengths).repeat(lengths)
        features = None if self.features is None else self.features[rows]
        return replace(self.of_tokens(tokens, lengths), features=features)

    def of_tokens(self, tokens: NDArray[np.int64], lengths: NDArray[np.int64]) -> "Sentences":
        """Make sentences of these `lengths` from some of the tokens, which are numbered through all the sentences."""
        by_token: dict[str, Any] = {name: getattr(self, name) for name in _BY_TOKEN}
        taken = {name: values[tokens] for name, values in by_token.items() if values is not None}
        return replace(self, lengths=lengths, **taken)

    def backwards(self) -> "Sentences":
        """Return each sentence from its last token to its first."""
        first_plus_last = 2 * self._starts + self.lengths - 1
        return self.of_tokens(first_plus_last.repeat(self.lengths) - np.arange(len(self.ids)), self.lengths)

    def starts_segment(self) -> NDArray[np.bool_]:
        """Flag each word that starts a sentence or, if the model reads segments, follows punctuation."""
        flags = np.zeros(len(self.ids), dtype=bool) if self.segments is None else np.diff(self.segments, prepend=0) != 0
        flags[self._starts] = True
        return flags

    def of_segments(self) -> "Sentences":
        """Make each stretch of words between punctuation a sentence of its own."""
        starts = np.flatnonzero(self.starts_segment())
        return replace(self, lengths=np.diff(starts, append=len(self.ids)), features=None)

    def places(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """For sentences of one length, return where each of their words is in `ids`."""
        return self._starts[rows, None] + np.arange(self.lengths[rows[0]])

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
    cased: bool = False
    """Whether words that differ in letter case are different words."""

    def form(self, text: str) -> str:
        """Return text as its words are looked up."""
        return unicodedata.normalize("NFC", text) if self.cased else fold(text)

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def of(cls, captions: Iterable[str], *, min_count: int = 1, cased: bool = False) -> Self:
        form = cls((), cased).form
        counts = Counter(word for caption in captions for word in form(caption).split())
        seen = {word for word, count in counts.items() if count >= min_count}
        return cls((*SPECIAL_WORDS, *sorted(seen - set(SPECIAL_WORDS))), cased)

    @cached_property
    def ids(self) -> dict[str, int]:
        # Last to first, so that among spellings of one word the lower-case one, else the first, wins.
        folded = {self.form(word): index for index, word in reversed(list(enumerate(self.words)))}
        return folded | {word: index for index, word in enumerate(self.words) if word in folded}

    @cached_property
    def _number(self) -> int:
        """The id that stands for every number: that of the first one, so that the vocabulary needs no new word."""
        return next((index for index, word in enumerate(self.words) if is_number(word)), UNKNOWN)

    def _word_id(self, token: str) -> int:
        if is_punctuation(token):
            return PUNCTUATION
        return self._number if is_number(token) else self.ids.get(token, UNKNOWN)

    def encode(self, captions: Iterable[str]) -> Sentences:
        """Look up the words of captions that are split at spaces."""
        distinct: dict[str, int] = {}
        tokens: list[int] = []
        lengths = []
        for caption in captions:
            words = caption.split()
            tokens.extend([distinct.setdefault(word, len(distinct)) for word in words])
            lengths.append(len(words))
        places = np.array(tokens, dtype=np.int32)
        forms = list(map(self.form, distinct))
        ids = np.array([self.ids.get(form, UNKNOWN) for form in forms], dtype=np.int32)
        word_ids = np.array(list(map(self._word_id, forms)), dtype=np.int32)
        spellings = np.array(list(map(spelling, distinct)), dtype=np.int64)
        return Sentences(
            ids[places],
            np.array(lengths, dtype=np.int64),
            word_ids[places],
            spellings=spellings[places],
            forms=tuple(distinct),
            form_ids=places,
        )
