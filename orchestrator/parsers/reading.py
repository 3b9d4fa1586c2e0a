"""Give a parser new sentences as its trial gave them: without punctuation, or with a language model's features."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError
from data_pipelines.features.pretrained import identity_of
from data_pipelines.features.text_features import encode
from data_pipelines.sentences import Sentences
from data_pipelines.text.punctuation import Tokens, is_word, only_words, with_punctuation
from models.api import Generative, LabelledTree, Parser


@dataclass(frozen=True)
class Text(Sentences):
    """Sentences that still have their text, for a language model to read."""

    captions: Sequence[str] = ()


@dataclass(frozen=True)
class _Reader:
    parser: Parser
    tokens: Tokens
    text_model: tuple[str, str] | None
    """The language model's name or folder, and its identity in training."""

    def _read(self, sentences: Sentences) -> Sentences:
        if self.text_model and isinstance(sentences, Text):
            name, identity = self.text_model
            if identity_of(name) != identity:
                raise InputError(f"{name}: this parser needs the language model that was there when it was trained")
            sentences = replace(sentences, features=encode(sentences.captions, os.path.expanduser(name)))  # noqa: PTH111
        return only_words(sentences) if self.tokens == "words" else sentences

    def parse(self, sentences: Sentences) -> Brackets:
        trees = self.parser.parse(self._read(sentences))
        return with_punctuation(trees, sentences) if self.tokens == "words" else trees


@dataclass(frozen=True)
class _GrammarReader(_Reader):
    grammar: Generative

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        """The grammar has no symbol for punctuation, which is left as a bare token in the phrase around it."""
        trees = self.grammar.labelled(self._read(sentences))
        flags = is_word(sentences) | (self.tokens == "all")
        restored = []
        for nodes, line in zip(trees, np.split(flags, sentences.lengths.cumsum()[:-1]), strict=True):
            places = np.flatnonzero(line).tolist()
            spans = [(places[start], places[end - 1] + 1, label) for start, end, label in nodes]
            whole = (places[0], places[-1] + 1)
            restored.append([(0, len(line), node[2]) if node[:2] == whole else node for node in spans])
        return restored

    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        return self.grammar.generate(max_length=max_length)


def as_read(parser: Parser, sentences: Sentences) -> tuple[Parser, Sentences, list[NDArray[np.int64]]]:
    """Return the model behind a parser, the sentences as it reads them, and each token's place in its sentence."""
    reader = parser if isinstance(parser, _Reader) else _Reader(parser, "all", None)
    flags = np.split(is_word(sentences) | (reader.tokens == "all"), sentences.lengths.cumsum()[:-1])
    return reader.parser, reader._read(sentences), list(map(np.flatnonzero, flags))


def model_of(parser: Parser) -> Parser:
    return parser.parser if isinstance(parser, _Reader) else parser


def reading(parser: Parser, tokens: Tokens, text_model: tuple[str, str] | None = None) -> Parser:
    """Return a parser that takes every token, and gives trees that have every token."""
    if tokens == "all" and not text_model:
        return parser
    if isinstance(parser, Generative):
        return _GrammarReader(parser, tokens, text_model, parser)
    return _Reader(parser, tokens, text_model)
