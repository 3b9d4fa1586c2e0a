"""Take the punctuation out of sentences before a model reads them, and put it back into the model's trees."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import PUNCTUATION, UNKNOWN, Sentences
from data_pipelines.tokens import spelling

Tokens = Literal["all", "words", "segments"]
"""What a model reads: every token; only the words, with all numbers as one; or those and where punctuation stood."""
# Hyphens, the slash, the middle dots and apostrophes. Alone between two words, each joins them.
_JOINERS = [spelling(sign) for sign in "-\u2010\u2011\u05be/\u00b7\u30fb'\u2019"]
# Full-width and small forms of the signs that are read aloud.
WIDE_SIGNS = "\uff03\uff05\uff06\uff20\ufe5f\ufe60\ufe6a\ufe6b"


def with_wide_signs_as_words(sentences: Sentences) -> Sentences:
    """Make a full-width `%` a word, as `%` is, though Unicode calls both punctuation."""
    if sentences.word_ids is None or sentences.spellings is None:
        return sentences
    is_sign = np.isin(sentences.spellings, list(map(spelling, WIDE_SIGNS)))
    return replace(sentences, word_ids=np.where(is_sign, sentences.ids, sentences.word_ids))


def is_word(sentences: Sentences) -> NDArray[np.bool_]:
    """Flag the tokens that are words. If a sentence is all punctuation, its first token counts as one."""
    if sentences.word_ids is None:
        return np.ones(len(sentences.ids), dtype=bool)
    flags: NDArray[np.bool_] = sentences.word_ids != PUNCTUATION
    firsts = sentences.lengths.cumsum() - sentences.lengths
    flags[firsts[~np.logical_or.reduceat(flags, firsts)]] = True
    return flags


def only_words(sentences: Sentences) -> Sentences:
    """Drop the punctuation, and fold the numbers."""
    if sentences.word_ids is None:
        return sentences
    flags = is_word(sentences)
    rows = np.arange(len(sentences)).repeat(sentences.lengths)
    words = sentences.of_tokens(np.flatnonzero(flags), np.bincount(rows[flags], minlength=len(sentences)))
    ids = np.where(sentences.word_ids == PUNCTUATION, UNKNOWN, sentences.word_ids)[flags]
    return replace(words, ids=ids, word_ids=None)


def with_segments(sentences: Sentences) -> Sentences:
    """Number the stretches between punctuation, so that `only_words` keeps where it stood."""
    if sentences.spellings is None:
        return sentences
    separates = ~is_word(sentences) & ~np.isin(sentences.spellings, _JOINERS)
    return replace(sentences, segments=separates.cumsum(dtype=np.int32))


def with_punctuation(trees: Brackets, sentences: Sentences) -> Brackets:
    """Turn trees of `only_words(sentences)` into trees of all their tokens. A binary tree stays binary.

    Final punctuation hangs from the root. Any other joins the largest phrase that starts just after it.
    """
    flags = is_word(sentences)
    rows = np.arange(len(sentences)).repeat(sentences.lengths)
    position = np.arange(len(flags)) - (sentences.lengths.cumsum() - sentences.lengths)[rows]
    word_position = position[flags]
    word_ends = trees.lengths.cumsum()
    # From here on, words are numbered through all the sentences.
    offset = (word_ends - trees.lengths)[trees.sentence]
    first = offset + trees.start
    last = offset + trees.end - 1
    phrase_last = np.arange(len(word_position))
    np.maximum.at(phrase_last, first, last)

    row = rows[~flags]
    mark = position[~flags]
    next_word = flags.cumsum()[~flags]
    is_final = next_word == word_ends[row]
    phrase_end = word_position[phrase_last[next_word - is_final]] + 1
    return Brackets.from_arrays(
        sentences.lengths,
        np.concatenate([trees.sentence, row]),
        np.concatenate([word_position[first], np.where(is_final, 0, mark)]),
        np.concatenate([word_position[last] + 1, np.where(is_final, mark + 1, phrase_end)]),
    )
