"""The share of some teachers that have each span of each training sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets


@dataclass(frozen=True)
class SpanVotes:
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
        lengths, (firsts, ends) = self.spans.lengths[self.rows], self.spans.bounds(self.rows)
        counts = ends - firsts
        places = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        spans = Brackets(self.spans.lengths, self.spans.keys[places])
        chart = np.zeros((len(lengths), lengths.max(), lengths.max()), dtype=np.float32)
        chart[np.arange(len(lengths)).repeat(counts), spans.start, spans.end - 1] = self.shares[places]
        return chart
