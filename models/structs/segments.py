"""Spans and segments. A segment is a stretch of words with no punctuation inside it."""

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences


def joined_to_the_right(of_segments: Brackets, sentences: Sentences) -> Brackets:
    """Join the trees of each sentence's segments into one that branches to the right."""
    inner = of_segments.regrouped(sentences.lengths)
    ends = sentences.lengths.cumsum()
    firsts = np.flatnonzero(sentences.starts_segment())
    rows = ends.searchsorted(firsts, side="right")
    start = firsts - (ends - sentences.lengths)[rows]
    return inner.united_with(Brackets.from_arrays(sentences.lengths, rows, start, sentences.lengths[rows]))


def crossing(starts_segment: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Flag the spans, by sentence, first word and last word, that have punctuation inside."""
    segment = starts_segment.cumsum(1)
    flags: NDArray[np.bool_] = segment[:, :, None] < segment[:, None, :]
    return flags


def straddling(starts_segment: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Flag the spans that have punctuation inside, and are not made of whole segments."""
    ends_segment = np.roll(starts_segment, -1, axis=1)
    return crossing(starts_segment) & ~(starts_segment[:, :, None] & ends_segment[:, None, :])
