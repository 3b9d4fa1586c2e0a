"""Parsers, and their trees."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError, shorten
from data_pipelines.trees import format_tree
from orchestrator.store.locations import location_of, open_sweep

if TYPE_CHECKING:
    from orchestrator.parsers.loading import LoadedParser


@dataclass(frozen=True)
class Tree:
    words: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]
    """The start and end of each constituent of two words or more, as in `words[start:end]`."""

    def __str__(self) -> str:
        """Format the tree as `treesweep parse` prints it: `( ( A cat ) sleeps )`."""
        return format_tree(self.words, self.spans)


class Parser:
    """A selected checkpoint, or an ensemble of them. `load_parser` and `Results.parser` give one."""

    def __init__(self, selected: "LoadedParser") -> None:
        self._selected = selected

    def __repr__(self) -> str:
        return f"<Parser: {self._selected}>"

    def parse(self, sentences: Iterable[str], *, tokenized: bool = False) -> list[Tree]:
        """Return a tree for each sentence. Words are split as in training, or only at spaces if `tokenized`."""
        from orchestrator.parsers.parsing import find_spans, split_words

        if isinstance(sentences, str):
            raise InputError(f"expected a list of sentences, as in parse([{shorten(sentences, 40)!r}])")
        lines = list(sentences)
        for number, line in enumerate(lines, start=1):
            if not isinstance(line, str):
                raise InputError(f"sentence {number}: expected a string, not {shorten(repr(line))}")
        split = split_words(self._selected, lines, tokenized=tokenized, unit="sentence")
        parses = find_spans(self._selected, split)
        return [Tree(tuple(words), tuple(spans)) for words, spans in zip(split, parses, strict=True)]


def joined(names: str | Sequence[str]) -> str:
    """Join names with commas, as the command line takes them."""
    return names if isinstance(names, str) else ",".join(names)


def load_parser(
    folder: str | os.PathLike[str], config: str | Sequence[str], *, seed: int | None = None, ensemble: bool = False
) -> Parser:
    """The checkpoint that a finished sweep selected for a seed of `config`; by default, for the first.

    In an `ensemble` every seed votes, and `config` may be several names or globs.
    """
    from orchestrator.parsers.loading import select

    return Parser(select(*open_sweep(location_of(os.fspath(folder))), joined(config), seed, ensemble=ensemble))
