"""The unlabelled spans of many sentences, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Span = tuple[int, int]
"""The index of a span's first word, and the index one past its last."""

_BITS = 16
_MASK = (1 << _BITS) - 1


def _keys(sentence: NDArray[np.int64], start: NDArray[np.int64], end: NDArray[np.int64]) -> NDArray[np.int64]:
    return (sentence << 2 * _BITS) | (start << _BITS) | end


def distinct_keys(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the keys in order, each once."""
    ordered = np.sort(keys)
    return ordered[np.flatnonzero(np.diff(ordered, prepend=-1))]


@dataclass(frozen=True, eq=False)
class Brackets:
    """The distinct spans of two words or more, each packed into one integer so that trees compare as sets."""

    lengths: NDArray[np.int64]
    keys: NDArray[np.int64]

    @classmethod
    def from_arrays(cls, lengths: ArrayLike, sentence: ArrayLike, start: ArrayLike, end: ArrayLike) -> Self:
        sizes, rows, starts, ends = (np.asarray(part, dtype=np.int64) for part in (lengths, sentence, start, end))
        if ((starts < 0) | (ends > sizes[rows])).any():
            raise ValueError("a span lies outside its sentence")
        return cls(sizes, distinct_keys(_keys(rows, starts, ends)[ends - starts > 1]))

    @classmethod
    def from_spans(cls, lengths: ArrayLike, spans: Iterable[Iterable[Span]]) -> Self:
        rows = [(sentence, *span) for sentence, tree in enumerate(spans) for span in tree]
        return cls.from_arrays(lengths, *np.array(rows, dtype=np.int64).reshape(-1, 3).T)

    @classmethod
    def concatenate(cls, parts: Sequence["Brackets"]) -> Self:
        offsets = np.cumsum([0, *map(len, parts)])
        keys = [part.keys + (offset << 2 * _BITS) for part, offset in zip(parts, offsets, strict=False)]
        return cls(np.concatenate([part.lengths for part in parts]), np.concatenate(keys))

    def __len__(self) -> int:
        return len(self.lengths)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Brackets)
            and np.array_equal(self.lengths, other.lengths)
            and np.array_equal(self.keys, other.keys)
        )

    @property
    def sentence(self) -> NDArray[np.int64]:
        return self.keys >> 2 * _BITS

    @property
    def start(self) -> NDArray[np.int64]:
        return (self.keys >> _BITS) & _MASK

    @property
    def end(self) -> NDArray[np.int64]:
        return self.keys & _MASK

    def counts(self) -> NDArray[np.int64]:
        """The number of spans in each sentence."""
        return np.bincount(self.sentence, minlength=len(self))

    def bounds(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return where the spans of these sentences start in `keys`, and where they end."""
        return self._firsts[rows], self._firsts[rows + 1]

    @cached_property
    def _firsts(self) -> NDArray[np.int64]:
        return self.keys.searchsorted(np.arange(len(self) + 1) << 2 * _BITS)

    def spans(self) -> list[Sequence[Span]]:
        flat = list(zip(self.start.tolist(), self.end.tolist(), strict=True))
        return [flat[first:last] for first, last in pairwise(self._firsts.tolist())]

    def shared_with(self, other: "Brackets") -> "Brackets":
        return Brackets(self.lengths, np.intersect1d(self.keys, other.keys, assume_unique=True))

    def without_roots(self) -> "Brackets":
        return Brackets(self.lengths, self.keys[self.end - self.start < self.lengths[self.sentence]])

    def of_sentences(self, keep: NDArray[np.bool_]) -> "Brackets":
        kept = Brackets(self.lengths, self.keys[keep[self.sentence]])
        return Brackets.from_arrays(self.lengths[keep], np.cumsum(keep)[kept.sentence] - 1, kept.start, kept.end)

    def of_words(self, keep: NDArray[np.bool_]) -> "Brackets":
        """Delete words, given a flag for every word of every sentence, and shrink the spans to fit."""
        return Brackets.from_arrays(*_of_words(self, keep))

    def mirrored(self) -> "Brackets":
        """Return the same spans of the sentences written backwards."""
        return Brackets.from_arrays(*_mirrored(self))

    def regrouped(self, lengths: NDArray[np.int64]) -> "Brackets":
        """Cut the same words into sentences of other `lengths`, and drop the spans that no longer fit in one."""
        return Brackets.from_arrays(*_regrouped(self, lengths))

    def united_with(self, other: "Brackets") -> "Brackets":
        return Brackets(self.lengths, np.union1d(self.keys, other.keys))

    def without(self, other: "Brackets") -> "Brackets":
        return Brackets(self.lengths, np.setdiff1d(self.keys, other.keys, assume_unique=True))


class _SpanArrays(NamedTuple):
    lengths: NDArray[np.int64]
    sentence: NDArray[np.int64]
    start: NDArray[np.int64]
    end: NDArray[np.int64]


def _of_words(spans: Brackets, keep: NDArray[np.bool_]) -> _SpanArrays:
    kept_before = np.concatenate([[0], np.cumsum(keep)])
    edges = np.concatenate([[0], np.cumsum(spans.lengths)])
    first = edges[spans.sentence]
    start = kept_before[first + spans.start] - kept_before[first]
    end = kept_before[first + spans.end] - kept_before[first]
    return _SpanArrays(np.diff(kept_before[edges]), spans.sentence, start, end)


def _mirrored(spans: Brackets) -> _SpanArrays:
    length = spans.lengths[spans.sentence]
    return _SpanArrays(spans.lengths, spans.sentence, length - spans.end, length - spans.start)


def _regrouped(spans: Brackets | _SpanArrays, lengths: NDArray[np.int64]) -> _SpanArrays:
    """A span that does not fit becomes empty."""
    first = (spans.lengths.cumsum() - spans.lengths)[spans.sentence] + spans.start
    ends = lengths.cumsum()
    sentence = ends.searchsorted(first, side="right")
    start = first - (ends - lengths)[sentence]
    end = start + spans.end - spans.start
    return _SpanArrays(lengths, sentence, start, np.where(end <= lengths[sentence], end, start))


@dataclass(frozen=True)
class SpanVotes:
    """How strongly a teacher votes for each span of each training sentence."""

    spans: Brackets
    shares: NDArray[np.float32]
    """The vote for each of `spans`, from 0 to 1."""
    rows: NDArray[np.int64]
    """For each sentence, its number in `spans`."""
    teachers: tuple["SpanVotes", ...] = ()
    """The votes that these are the mean of."""

    @classmethod
    def of(cls, parses: Sequence[Brackets]) -> Self:
        """Count the votes of parses of the same sentences."""
        keys, votes = np.unique(np.concatenate([parse.keys for parse in parses]), return_counts=True)
        lengths = parses[0].lengths
        return cls(Brackets(lengths, keys), (votes / len(parses)).astype(np.float32), np.arange(len(lengths)))

    @classmethod
    def from_arrays(
        cls, lengths: ArrayLike, sentence: ArrayLike, start: ArrayLike, end: ArrayLike, shares: ArrayLike
    ) -> Self:
        """Give each span a share. A span that is listed twice gets the larger one."""
        spans = Brackets.from_arrays(lengths, sentence, start, end)
        rows, starts, ends = (np.asarray(part, dtype=np.int64) for part in (sentence, start, end))
        is_phrase = ends - starts > 1
        largest = np.full(len(spans.keys), -np.inf, dtype=np.float32)
        places = spans.keys.searchsorted(_keys(rows, starts, ends)[is_phrase])
        np.maximum.at(largest, places, np.asarray(shares, dtype=np.float32)[is_phrase])
        return cls(spans, largest, np.arange(len(spans)))

    @classmethod
    def mean(cls, teachers: Sequence["SpanVotes"]) -> Self:
        """Average votes on the same sentences."""
        keys, places = np.unique(np.concatenate([votes.spans.keys for votes in teachers]), return_inverse=True)
        total = np.bincount(places, np.concatenate([votes.shares for votes in teachers]), len(keys))
        first = teachers[0]
        return cls(
            Brackets(first.spans.lengths, keys), (total / len(teachers)).astype(np.float32), first.rows, tuple(teachers)
        )

    def of_words(self, keep: NDArray[np.bool_]) -> Self:
        """Delete words, as `Brackets.of_words` does."""
        return replace(self.from_arrays(*_of_words(self.spans, keep), self.shares), rows=self.rows)

    def mirrored(self) -> Self:
        return replace(self.from_arrays(*_mirrored(self.spans), self.shares), rows=self.rows)

    def regrouped(self, lengths: NDArray[np.int64]) -> Self:
        """Cut the same words into other sentences, as `Brackets.regrouped` does."""
        spans, shares = self._of_rows()
        return self.from_arrays(*_regrouped(spans, lengths), shares)

    def of_teacher(self, place: int) -> "SpanVotes":
        """Return one teacher's votes. The places are counted round and round."""
        return replace(self.teachers[place % len(self.teachers)], rows=self.rows) if self.teachers else self

    def select(self, rows: NDArray[np.int64]) -> Self:
        return replace(self, rows=self.rows[rows])

    def _of_rows(self) -> tuple[_SpanArrays, NDArray[np.float32]]:
        """Return the spans of the selected sentences alone, and their shares."""
        firsts, ends = self.spans.bounds(self.rows)
        counts = ends - firsts
        sentence = np.arange(len(self.rows)).repeat(counts)
        places = np.arange(len(sentence)) + (ends - counts.cumsum())[sentence]
        chosen = Brackets(self.spans.lengths, self.spans.keys[places])
        return _SpanArrays(self.spans.lengths[self.rows], sentence, chosen.start, chosen.end), self.shares[places]

    def chart(self) -> NDArray[np.float32]:
        """Return the shares, indexed by sentence, first word and last word."""
        spans, shares = self._of_rows()
        items = spans.lengths.max()
        chart = np.zeros((len(self.rows), items, items), dtype=np.float32)
        chart[spans.sentence, spans.start, spans.end - 1] = shares
        return chart
