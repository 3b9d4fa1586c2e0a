"""Find which way a language branches, from its text alone."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from data_pipelines.sentences import fold
from data_pipelines.tokens import is_punctuation

Direction = Literal["right", "left"]
"""The side on which phrases grow: the right in English, and the left in Japanese."""


def _first_word(tokens: Iterable[str]) -> str:
    return next((fold(token) for token in tokens if not is_punctuation(token)), "")


def _entropy(counts: Counter[str]) -> float:
    total = counts.total()
    return -sum(count / total * math.log2(count / total) for count in counts.values())


def find_direction(lines: Sequence[str]) -> Direction:
    """Compare the first words of tokenised sentences with their last words.

    Phrases grow away from their function words, which are few, so the end with the lower entropy is where they start.
    """
    sentences = [line.split() for line in lines]
    first_words = Counter(_first_word(tokens) for tokens in sentences)
    last_words = Counter(_first_word(reversed(tokens)) for tokens in sentences)
    return "left" if _entropy(last_words) < _entropy(first_words) else "right"
