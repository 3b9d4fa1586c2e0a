"""Parse new text with a loaded parser. A blank line stays blank, so that line numbers match."""

import math
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import combinations
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from data_pipelines.brackets import Span
from data_pipelines.errors import InputError
from data_pipelines.sentences import PUNCTUATION, UNKNOWN, Sentences, check_length
from models.api import LabelledTree, Probabilistic
from orchestrator.parsers.loading import LoadedParser
from orchestrator.parsers.reading import Text, as_read, model_of

_Node = TypeVar("_Node")


def split_words(
    selected: LoadedParser, lines: Sequence[str | Sequence[str]], *, tokenized: bool, unit: str
) -> list[list[str]]:
    """Tokenise lines like the training data, or at spaces if `tokenized`. An error names a line as `unit` N."""
    tokenise: Callable[[str], list[str]] = str.split
    if not tokenized and selected.data.objects:
        tokenise = import_module("data_pipelines.text.partit_tokens").tokenise
    elif not tokenized and any(isinstance(line, str) for line in lines):
        tokenise = import_module("data_pipelines.text.tokenise").TOKENISERS[selected.data.tokeniser]
    sentences = [" ".join(tokenise(line)).split() if isinstance(line, str) else list(line) for line in lines]
    for number, words in enumerate(sentences, start=1):
        check_length(words, f"{unit} {number}")
    return sentences


def _texts(sentences: Sequence[Sequence[str]]) -> list[str]:
    return [" ".join("_".join(word.split()) for word in words) for words in sentences]


def mostly_unknown(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[int]:
    """Return the numbers of the sentences in which most of the words, punctuation aside, are unknown."""
    encoded = selected.vocabulary.encode(_texts(sentences))
    rows = np.arange(len(sentences)).repeat(encoded.lengths)
    unknown, words = (
        np.bincount(rows, flags, len(sentences))
        for flags in (encoded.word_ids == UNKNOWN, encoded.word_ids != PUNCTUATION)
    )
    return list((np.flatnonzero(2 * unknown > words) + 1).tolist())


def _nodes(
    selected: LoadedParser, sentences: Sequence[Sequence[str]], parse: Callable[[Sentences], Sequence[Sequence[_Node]]]
) -> list[list[_Node]]:
    captions = list(filter(None, _texts(sentences)))
    encoded = selected.vocabulary.encode(captions)
    with torch.no_grad():
        parses = iter(
            parse(Text(encoded.ids, encoded.lengths, encoded.word_ids, captions=captions)) if captions else ()
        )
    return [list(next(parses)) if words else [] for words in sentences]


def find_spans(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[list[Span]]:
    return _nodes(selected, sentences, lambda encoded: selected.parser.parse(encoded).spans())


def find_labelled(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[LabelledTree]:
    return _nodes(selected, sentences, selected.grammar().labelled)


def has_probabilities(selected: LoadedParser) -> bool:
    return isinstance(model_of(selected.parser), Probabilistic)


def _probabilistic(
    selected: LoadedParser, encoded: Sentences
) -> tuple[Probabilistic, Sentences, list[NDArray[np.int64]]]:
    model, sentences, places = as_read(selected.parser, encoded)
    if not isinstance(model, Probabilistic):
        raise InputError(f"{selected.name} gives no probabilities. One seed of a PCFG does")
    return model, sentences, places


def find_log_probs(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[float]:
    """Return each sentence's log probability, or NaN for a blank one."""

    def log_probs(encoded: Sentences) -> list[list[float]]:
        model, read, _ = _probabilistic(selected, encoded)
        return [[value] for value in model.log_probs(read).tolist()]

    return [next(iter(found), math.nan) for found in _nodes(selected, sentences, log_probs)]


def find_marginals(selected: LoadedParser, sentences: Sequence[Sequence[str]]) -> list[dict[Span, float]]:
    """Return the probability of each span. If the model saw no punctuation, a span starts and ends at a word."""

    def marginals(encoded: Sentences) -> list[list[tuple[Span, float]]]:
        model, read, places = _probabilistic(selected, encoded)
        return [
            [
                ((int(at[first]), int(at[last]) + 1), float(chart[first, last]))
                for first, last in combinations(range(len(at)), 2)
            ]
            for chart, at in zip(model.marginals(read), places, strict=True)
        ]

    return list(map(dict, _nodes(selected, sentences, marginals)))
