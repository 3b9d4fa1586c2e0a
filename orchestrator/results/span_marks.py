"""Which of a parse's spans the scorer takes as right, which as wrong, and which it does not count."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from orchestrator.evaluation.scores import Scorer
from orchestrator.selection.agreement import counted, f1


class SpanMark(IntEnum):
    NOT_COUNTED = 0
    RIGHT = 1
    WRONG = 2


class MarkedParse(NamedTuple):
    parse: Brackets
    marks: NDArray[np.int64]
    """A `SpanMark` for each span of the parse."""
    sentence_f1: NDArray[np.float64]
    """Each sentence's F1, or NaN if it is not scored."""


def mark_spans(parse: Brackets, scorer: Scorer | None) -> MarkedParse:
    marks = np.full(len(parse.keys), SpanMark.NOT_COUNTED)
    sentence_f1 = np.full(len(parse), np.nan)
    if not scorer:
        return MarkedParse(parse, marks, sentence_f1)
    tokens = scorer.scored_tokens()
    is_scored = np.isin(np.arange(len(parse)), list(tokens))
    sentence_f1[is_scored] = f1(*scorer.counts(parse))

    scored = parse.of_sentences(is_scored)
    firsts = np.cumsum(scored.lengths) - scored.lengths
    is_word = np.zeros(scored.lengths.sum(), dtype=bool)
    is_word[
        [first + place for first, places in zip(firsts.tolist(), tokens.values(), strict=True) for place in places]
    ] = True
    words_before = np.concatenate([[0], np.cumsum(is_word)])
    # A span is known by its words' places in the whole split, so those that differ only in punctuation are one.
    starts = words_before[firsts[scored.sentence] + scored.start]
    ends = words_before[firsts[scored.sentence] + scored.end]
    spans = starts * len(words_before) + ends

    def is_among(others: Brackets) -> NDArray[np.bool_]:
        offsets = words_before[firsts[others.sentence]]
        return np.isin(spans, (offsets + others.start) * len(words_before) + offsets + others.end)

    is_counted = is_among(counted(scored.of_words(is_word), scorer.convention))
    found = np.where(is_among(scorer.gold_spans()), SpanMark.RIGHT, SpanMark.WRONG)
    marks[is_scored[parse.sentence]] = np.where(is_counted, found, SpanMark.NOT_COUNTED)
    return MarkedParse(parse, marks, sentence_f1)
