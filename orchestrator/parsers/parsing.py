"""Parse new text with a loaded parser. A blank line stays blank, so that line numbers match."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TypeVar

import torch

from data_pipelines.brackets import Span
from data_pipelines.sentences import Sentences, check_length
from models.api import LabelledTree
from orchestrator.parsers.loading import LoadedParser
from orchestrator.parsers.reading import Text

_Node = TypeVar("_Node")


def split_words(selected: LoadedParser, lines: Sequence[str], *, tokenized: bool, unit: str) -> list[list[str]]:
    """Tokenise lines like the training data, or at spaces if `tokenized`. An error names a line as `unit` N."""
    if not tokenized:
        module = import_module("data_pipelines.partit.tokens" if selected.data.objects else "data_pipelines.tokenise")
        lines = [" ".join(module.tokenise(line)) for line in lines]
    sentences = [line.split() for line in lines]
    for number, words in enumerate(sentences, start=1):
        check_length(words, f"{unit} {number}")
    return sentences


def _nodes(
    selected: LoadedParser, sentences: Sequence[Sequence[str]], parse: Callable[[Sentences], Sequence[Sequence[_Node]]]
) -> list[list[_Node]]:
    captions = [" ".join(words) for words in sentences if words]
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
