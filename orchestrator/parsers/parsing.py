"""Parse new text with a loaded parser. A blank line stays blank, so that line numbers match."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from data_pipelines.brackets import Span
from data_pipelines.sentences import PUNCTUATION, UNKNOWN, Sentences, check_length
from models.api import LabelledTree
from orchestrator.parsers.loading import LoadedParser

_ATTEMPTS = 100
_Answer = TypeVar("_Answer")


def words_of(selected: LoadedParser, line: str | Sequence[str], *, tokenized: bool, place: str) -> list[str]:
    """Tokenise a line like the training data, or at spaces if `tokenized`. An error names it as `place`."""
    tokenise = selected.text.split_at_spaces if tokenized else selected.text.tokenise
    words = tokenise(line) if isinstance(line, str) else list(line)
    check_length(words, place)
    return words


def share_unknown(encoded: Sentences) -> NDArray[np.float64]:
    """Return the share of each sentence's words, punctuation aside, that are unknown."""
    rows = np.arange(len(encoded)).repeat(encoded.lengths)
    unknown = np.bincount(rows, encoded.word_ids == UNKNOWN, len(encoded))
    words = np.bincount(rows, encoded.word_ids != PUNCTUATION, len(encoded))
    return np.asarray(unknown / words.clip(1))


@dataclass(frozen=True)
class Reading:
    """A parser's answers about some sentences, which it encodes once."""

    selected: LoadedParser
    sentences: Sequence[Sequence[str]]

    @cached_property
    def _encoded(self) -> Sentences:
        return self.selected.text.encode([words for words in self.sentences if words])

    @torch.no_grad()
    def _for_each(self, ask: Callable[[Sentences], Sequence[_Answer]], blank: Callable[[], _Answer]) -> list[_Answer]:
        """Ask about the sentences that have words. Each of the others gets a `blank` answer."""
        answers = iter(ask(self._encoded) if any(self.sentences) else ())
        return [next(answers) if words else blank() for words in self.sentences]

    def mostly_unknown(self) -> list[bool]:
        return self._for_each(lambda encoded: (share_unknown(encoded) > 1 / 2).tolist(), bool)

    def spans(self) -> list[Sequence[Span]]:
        return self._for_each(lambda encoded: self.selected.parse(encoded).spans(), list)

    def labelled(self) -> list[LabelledTree]:
        return self._for_each(self.selected.grammar().labelled, list)

    def log_probs(self) -> list[float]:
        """Return each sentence's log probability, or NaN for a blank one."""
        parser = self.selected.probabilistic()
        return self._for_each(lambda encoded: parser.log_probs(encoded).tolist(), lambda: math.nan)

    def marginals(self) -> list[dict[Span, float]]:
        return self._for_each(self.selected.probabilistic().marginals, dict)


def draw_sentences(selected: LoadedParser, count: int, *, max_length: int) -> Iterator[tuple[list[str], LabelledTree]]:
    """Draw up to `count` sentences from torch's global random stream. It stops if a grammar's are all too long."""
    grammar = selected.grammar()
    for _ in range(count):
        attempts = (grammar.generate(max_length=max_length) for _ in range(_ATTEMPTS))
        drawn = next(filter(None, attempts), None)
        if not drawn:
            return
        yield drawn
