"""The one way from text to a model, and from the model's trees back to the text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.corpus import Corpus, Split
from data_pipelines.features.text_encoder import TextEncoder
from data_pipelines.sentences import SPECIAL_WORDS, Sentences, Vocabulary
from data_pipelines.text import partit_tokens
from data_pipelines.text.direction import Direction, find_direction
from data_pipelines.text.punctuation import (
    WIDE_SIGNS,
    Tokens,
    is_word,
    only_words,
    with_punctuation,
    with_segments,
    with_wide_signs_as_words,
)
from data_pipelines.tokens import without_escapes

_SENTENCES_FOR_DIRECTION = 50_000
_Node = tuple[int, int, str]


def as_line(tokens: Sequence[str]) -> str:
    """Join tokens with spaces, as a corpus holds them. A space inside a token becomes `_`."""
    line = " ".join(tokens)
    if line.split() == tokens:
        return line
    return " ".join("_".join(token.split()) for token in tokens)


@dataclass(frozen=True)
class TextInput:
    """How one row of a table reads text.

    Outside a model, sentences and trees have every token, in the order in which it was written. `read` gives what the
    model sees of them, and `restore` turns the model's trees back.
    """

    vocabulary: Vocabulary = field(default=Vocabulary(SPECIAL_WORDS), repr=False)
    tokeniser: str = "nltk"
    tokens: Tokens = "all"
    direction: Direction = "right"
    """With `left`, the model reads each sentence from its end, so that to the model every language branches right."""
    encoder: TextEncoder | None = None
    """The language model whose features the parser reads."""
    wide_signs: bool = True
    """Whether a full-width `%`, `&`, `#` or `@` is a word, as the plain sign is."""

    @classmethod
    def of_corpus(cls, corpus: Corpus, encoder: TextEncoder | None = None) -> Self:
        """Return what a data set decides: its vocabulary, its tokeniser, and the direction of its training text."""
        tokeniser = "partit" if corpus.objects else corpus.tokeniser
        lines = corpus.captions["train"]
        direction = find_direction(lines[:: 1 + len(lines) // _SENTENCES_FOR_DIRECTION])
        return cls(corpus.vocabulary, tokeniser, direction=direction, encoder=encoder)

    def record(self) -> dict[str, Any]:
        """Return all but the vocabulary, for a JSON file."""
        encoder = self.encoder and asdict(self.encoder)
        return {
            "tokeniser": self.tokeniser,
            "tokens": self.tokens,
            "direction": self.direction,
            "encoder": encoder,
            "wide_signs": self.wide_signs,
        }

    @property
    def keeps_wide_signs(self) -> bool:
        """Whether `wide_signs` changes what the model learns: it drops punctuation, and knows such a sign."""
        return self.wide_signs and self.tokens != "all" and any(sign in self.vocabulary.ids for sign in WIDE_SIGNS)

    def _classified(self, sentences: Sentences) -> Sentences:
        return with_wide_signs_as_words(sentences) if self.keeps_wide_signs else sentences

    @classmethod
    def of_record(cls, record: Mapping[str, Any], vocabulary: Vocabulary) -> Self:
        encoder = record["encoder"] and TextEncoder(**record["encoder"])
        return cls(vocabulary, **{**record, "encoder": encoder})

    def tokenise(self, line: str) -> list[str]:
        """Split raw text as the training text was split."""
        if self.tokeniser == "partit":
            return partit_tokens.tokenise(line)
        from data_pipelines.text.tokenise import TOKENISERS  # NLTK is slow to import

        return " ".join(TOKENISERS[self.tokeniser](line)).split()

    def split_at_spaces(self, line: str) -> list[str]:
        """Split text that is tokenised already. An escape such as `&apos;` is undone, unless training had it too."""
        if without_escapes(line) == line:
            return line.split()
        known = self.vocabulary
        return [token if known.form(token) in known.ids else without_escapes(token) for token in line.split()]

    def encode(self, sentences: Sequence[Sequence[str]]) -> Sentences:
        """Look up every token of new sentences, and compute any features that the parser reads."""
        lines = list(map(as_line, sentences))
        encoded = self.vocabulary.encode(lines)
        return replace(encoded, features=self.encoder.features(lines)) if self.encoder else encoded

    def read(self, sentences: Sentences) -> Sentences:
        """Return the sentences as the model sees them."""
        classified = self._classified(sentences)
        marked = with_segments(classified) if self.tokens == "segments" else classified
        words = only_words(marked) if self.tokens != "all" else marked
        return words.backwards() if self.direction == "left" else words

    def with_features(self, split: Split) -> Sentences:
        """Return a split's sentences as `encode` would, with the features that were computed for the whole corpus."""
        return replace(split.sentences, features=split.texts) if self.encoder else split.sentences

    def read_split(self, split: Split) -> Split:
        return replace(split, sentences=self.read(self.with_features(split)))

    def read_trees(self, trees: Brackets, sentences: Sentences) -> Brackets:
        """Turn trees of every token into trees of what the model sees. It undoes `restore`."""
        of_words = trees.of_words(is_word(self._classified(sentences))) if self.tokens != "all" else trees
        return of_words.mirrored() if self.direction == "left" else of_words

    def read_votes(self, votes: SpanVotes, sentences: Sentences) -> SpanVotes:
        """Turn votes on spans of every token into votes on spans of what the model sees."""
        of_words = votes.of_words(is_word(self._classified(sentences))) if self.tokens != "all" else votes
        return of_words.mirrored() if self.direction == "left" else of_words

    def restore(self, trees: Brackets, sentences: Sentences) -> Brackets:
        """Turn the model's trees of `read(sentences)` into trees of every token."""
        as_written = trees.mirrored() if self.direction == "left" else trees
        return with_punctuation(as_written, self._classified(sentences)) if self.tokens != "all" else as_written

    def places(self, sentences: Sentences) -> list[NDArray[np.int64]]:
        """For each sentence, give the place among its tokens of each word that the model sees, in the model's order."""
        is_read = is_word(self._classified(sentences)) | (self.tokens == "all")
        by_sentence = np.split(is_read, sentences.lengths.cumsum()[:-1])
        step = -1 if self.direction == "left" else 1
        return [np.flatnonzero(flags)[::step] for flags in by_sentence]

    def restore_nodes(self, trees: Sequence[Sequence[_Node]], sentences: Sentences) -> list[list[_Node]]:
        """Restore labelled trees. A token that the model did not see is left bare, in the phrase around it."""
        restored = []
        for nodes, places, length in zip(trees, self.places(sentences), sentences.lengths.tolist(), strict=True):
            tree = []
            for start, end, label in nodes:
                first, last = sorted(places[[start, end - 1]].tolist())
                tree.append((0, length, label) if end - start == len(places) else (first, last + 1, label))
            restored.append(tree)
        return restored

    def as_written(self, words: Sequence[int], nodes: Sequence[_Node]) -> tuple[list[str], list[_Node]]:
        """Spell out a sentence that the model generated, with its labelled tree."""
        tokens = [self.vocabulary.words[word] for word in words]
        if self.direction == "right":
            return tokens, list(nodes)
        return tokens[::-1], [(len(words) - end, len(words) - start, label) for start, end, label in nodes]
