"""Parse new text with a loaded parser. A blank line stays blank, so that line numbers match."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from data_pipelines.brackets import Span
from data_pipelines.sentences import PUNCTUATION, UNKNOWN, Sentences, check_length
from data_pipelines.text.text_input import as_line
from models.api import LabelledTree
from orchestrator.parsers.loading import LoadedParser

_ATTEMPTS = 100
_Answer = TypeVar("_Answer")


def split_words(
    selected: LoadedParser, lines: Sequence[str | Sequence[str]], *, tokenized: bool, unit: str
) -> list[list[str]]:
    """Tokenise lines like the training data, or at spaces if `tokenized`. An error names a line as `unit` N."""
    tokenise = selected.text.split_at_spaces if tokenized else selected.text.tokenise
    sentences = [tokenise(line) if isinstance(line, str) else list(line) for line in lines]
    for number, words in enumerate(sentences, start=1):
        check_length(words, f"{unit} {number}")
    return sentences


def mostly_unknown(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[int]:
    """Return the numbers of the sentences in which most of the words, punctuation aside, are unknown."""
    encoded = selected.text.vocabulary.encode(map(as_line, sentences))
    rows = np.arange(len(sentences)).repeat(encoded.lengths)
    unknown = np.bincount(rows, encoded.word_ids == UNKNOWN, len(sentences))
    words = np.bincount(rows, encoded.word_ids != PUNCTUATION, len(sentences))
    return list((np.flatnonzero(2 * unknown > words) + 1).tolist())


@torch.no_grad()
def _for_each(
    selected: LoadedParser,
    sentences: Sequence[Sequence[str]],
    ask: Callable[[Sentences], Sequence[_Answer]],
    blank: Callable[[], _Answer],
) -> list[_Answer]:
    """Ask the parser about the sentences that have words. Each of the others gets a `blank` answer."""
    with_words = [words for words in sentences if words]
    answers = iter(ask(selected.text.encode(with_words)) if with_words else ())
    return [next(answers) if words else blank() for words in sentences]


def find_spans(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[Sequence[Span]]:
    return _for_each(selected, sentences, lambda encoded: selected.parse(encoded).spans(), list)


def find_labelled(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[LabelledTree]:
    return _for_each(selected, sentences, selected.grammar().labelled, list)


def find_log_probs(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[float]:
    """Return each sentence's log probability, or NaN for a blank one."""
    parser = selected.probabilistic()
    return _for_each(selected, sentences, lambda encoded: parser.log_probs(encoded).tolist(), lambda: math.nan)


def find_marginals(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[dict[Span, float]]:
    return _for_each(selected, sentences, selected.probabilistic().marginals, dict)


def draw_sentences(selected: LoadedParser, count: int, *, max_length: int) -> Iterator[tuple[list[str], LabelledTree]]:
    """Draw up to `count` sentences from torch's global random stream. It stops if a grammar's are all too long."""
    grammar = selected.grammar()
    for _ in range(count):
        attempts = (grammar.generate(max_length=max_length) for _ in range(_ATTEMPTS))
        drawn = next(filter(None, attempts), None)
        if not drawn:
            return
        yield drawn
