"""The unlabelled spans of many sentences, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Span = tuple[int, int]
"""The index of a span's first word, and the index one past its last."""

_BITS = 16
_MASK = (1 << _BITS) - 1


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
        return cls(sizes, distinct_keys(((rows << 2 * _BITS) | (starts << _BITS) | ends)[ends - starts > 1]))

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
        return self.keys.searchsorted(rows << 2 * _BITS), self.keys.searchsorted((rows + 1) << 2 * _BITS)

    def spans(self) -> list[Sequence[Span]]:
        flat = list(zip(self.start.tolist(), self.end.tolist(), strict=True))
        ends = np.cumsum(self.counts()).tolist()
        return [flat[first:last] for first, last in zip([0, *ends], ends, strict=False)]

    def shared_with(self, other: "Brackets") -> "Brackets":
        return Brackets(self.lengths, np.intersect1d(self.keys, other.keys, assume_unique=True))

    def without_roots(self) -> "Brackets":
        return Brackets(self.lengths, self.keys[self.end - self.start < self.lengths[self.sentence]])

    def of_sentences(self, keep: NDArray[np.bool_]) -> "Brackets":
        kept = Brackets(self.lengths, self.keys[keep[self.sentence]])
        return Brackets.from_arrays(self.lengths[keep], np.cumsum(keep)[kept.sentence] - 1, kept.start, kept.end)

    def of_words(self, keep: NDArray[np.bool_]) -> "Brackets":
        """Delete words, given a flag for every word of every sentence, and shrink the spans to fit."""
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        edges = np.concatenate([[0], np.cumsum(self.lengths)])
        first = edges[self.sentence]
        start, end = (kept_before[first + edge] - kept_before[first] for edge in (self.start, self.end))
        return Brackets.from_arrays(np.diff(kept_before[edges]), self.sentence, start, end)


@dataclass(frozen=True)
class SpanVotes:
    """How strongly a teacher votes for each span of each training sentence."""

    spans: Brackets
    shares: NDArray[np.float32]
    """The share of the teachers that have each of `spans`."""
    rows: NDArray[np.int64]
    """For each sentence, its number in `spans`."""

    @classmethod
    def of(cls, parses: Sequence[Brackets]) -> Self:
        """Count the votes of parses of the same sentences."""
        keys, votes = np.unique(np.concatenate([parse.keys for parse in parses]), return_counts=True)
        lengths = parses[0].lengths
        return cls(Brackets(lengths, keys), (votes / len(parses)).astype(np.float32), np.arange(len(lengths)))

    def select(self, rows: NDArray[np.int64]) -> Self:
        return replace(self, rows=self.rows[rows])

    def chart(self) -> NDArray[np.float32]:
        """Return the shares, indexed by sentence, first word and last word."""
        lengths = self.spans.lengths[self.rows]
        (firsts, ends) = self.spans.bounds(self.rows)
        counts = ends - firsts
        places = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        spans = Brackets(self.spans.lengths, self.spans.keys[places])
        chart = np.zeros((len(lengths), lengths.max(), lengths.max()), dtype=np.float32)
        chart[np.arange(len(lengths)).repeat(counts), spans.start, spans.end - 1] = self.shares[places]
        return chart
