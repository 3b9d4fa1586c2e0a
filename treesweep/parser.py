"""Parsers, and their trees."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError, shorten
from data_pipelines.trees import format_labelled, format_penn, format_tree
from orchestrator.reports.tree_drawing import trees_as_svg
from orchestrator.store.locations import location_of, open_sweep

if TYPE_CHECKING:
    import nltk
    from torch import nn

    from orchestrator.parsers.loading import LoadedParser

Sentence = str | Sequence[str]
"""A string, or a list of tokens."""


@dataclass(frozen=True)
class Tree:
    words: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]
    """The start and end of each constituent of two words or more, as in `words[start:end]`."""
    labels: tuple[tuple[int, int, str], ...] = ()
    """With `labelled=True`, the start, end and label of every node, those over one word included."""

    def __str__(self) -> str:
        """Format the tree as `treesweep parse` prints it: `( ( A cat ) sleeps )`."""
        return format_labelled(self.words, self.labels) if self.labels else format_tree(self.words, self.spans)

    @property
    def _nodes(self) -> Sequence[tuple[int, int, str]]:
        return self.labels or [(start, end, "") for start, end in self.spans]

    def penn(self) -> str:
        """Format the tree as NLTK and EVALB read it: `(X (X (X A) (X cat)) (X sleeps))`."""
        return format_penn(self.words, self._nodes)

    def to_nltk(self) -> "nltk.Tree":
        """Return the Penn form as an `nltk.Tree`, with the words as they are written."""
        import nltk

        words = iter(self.words)
        return nltk.Tree.fromstring(self.penn() or "(X)", read_leaf=lambda _: next(words))

    def svg(self) -> str:
        """Draw the tree. A notebook shows this picture by itself."""
        return trees_as_svg([(self.words, self._nodes)])

    def _repr_svg_(self) -> str:
        return self.svg()


def _each(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    if isinstance(sentences, str):
        raise InputError(f"expected a list of sentences, as in parse([{shorten(sentences, 40)!r}])")
    return iter(sentences)


class Parser:
    """A selected checkpoint, or an ensemble of them. `load_parser` and `Results.parser` give one."""

    def __init__(self, selected: "LoadedParser") -> None:
        self._selected = selected

    def __repr__(self) -> str:
        return f"<Parser: {self._selected}>"

    def _split(self, sentences: Iterable[Sentence], *, tokenized: bool, first: int = 1) -> list[list[str]]:
        from orchestrator.parsers.parsing import words_of

        lines = list(_each(sentences))
        for number, line in enumerate(lines, start=first):
            are_tokens = isinstance(line, list | tuple) and all(isinstance(word, str) and word.strip() for word in line)
            if not isinstance(line, str) and not are_tokens:
                raise InputError(f"sentence {number}: expected a string or a list of tokens, not {shorten(repr(line))}")
        return [
            words_of(self._selected, line, tokenized=tokenized, place=f"sentence {number}")
            for number, line in enumerate(lines, start=first)
        ]

    def parse(self, sentences: Iterable[Sentence], *, tokenized: bool = False, labelled: bool = False) -> list[Tree]:
        """Return a tree for each sentence. A string is split as in training, or only at spaces if `tokenized`.

        With `labelled`, a PCFG gives the symbols that it induced.
        """
        return self._trees(self._split(sentences, tokenized=tokenized), labelled=labelled)

    def iter_parse(
        self, sentences: Iterable[Sentence], *, tokenized: bool = False, labelled: bool = False, batch_size: int = 1000
    ) -> Iterator[Tree]:
        """Yield the trees of `parse` in order, reading only `batch_size` sentences ahead. An open file will do."""
        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}")
        waiting = _each(sentences)
        first = 1
        while batch := list(islice(waiting, batch_size)):
            yield from self._trees(self._split(batch, tokenized=tokenized, first=first), labelled=labelled)
            first += len(batch)

    def _trees(self, split: list[list[str]], *, labelled: bool) -> list[Tree]:
        from orchestrator.parsers.parsing import Reading

        if not labelled:
            return list(map(Tree, map(tuple, split), map(tuple, Reading(self._selected, split).spans())))
        return [
            Tree(tuple(words), tuple(sorted({node[:2] for node in nodes if node[1] - node[0] > 1})), tuple(nodes))
            for words, nodes in zip(split, Reading(self._selected, split).labelled(), strict=True)
        ]

    def log_prob(self, sentences: Iterable[Sentence], *, tokenized: bool = False) -> list[float]:
        """Return each sentence's log probability under a PCFG, in nats. A compound PCFG's z is at its mean.

        A PCFG cannot generate a sentence of one word, so that gets `-inf`. A blank one gets `nan`.
        """
        from orchestrator.parsers.parsing import Reading

        return Reading(self._selected, self._split(sentences, tokenized=tokenized)).log_probs()

    def marginals(
        self, sentences: Iterable[Sentence], *, tokenized: bool = False
    ) -> list[dict[tuple[int, int], float]]:
        """Return for each sentence the probability, under a PCFG, that each `(start, end)` is a constituent."""
        from orchestrator.parsers.parsing import Reading

        return Reading(self._selected, self._split(sentences, tokenized=tokenized)).marginals()

    @property
    def module(self) -> "nn.Module":
        """The torch module that parses. An ensemble's is a `ModuleList` of its members'."""
        from torch import nn

        members = self._selected.members
        modules = [member.model for member in members if isinstance(member.model, nn.Module)]
        if len(modules) < len(members):
            raise InputError(f"{self._selected.name}: its parser is not a torch module")
        return nn.ModuleList(modules) if self._selected.shares else modules[0]

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The words that it knows, in the order of the ids that `module` takes."""
        return self._selected.text.vocabulary.words


def joined(names: str | Sequence[str]) -> str:
    """Join names with commas, as the command line takes them."""
    return names if isinstance(names, str) else ",".join(names)


def load_parser(
    folder: str | os.PathLike[str],
    config: str | Sequence[str] | None = None,
    *,
    seed: int | None = None,
    ensemble: bool = False,
) -> Parser:
    """Load the checkpoint that a finished sweep selected for a seed of `config`; by default, for the first.

    In an `ensemble` every seed votes, and `config` may be several names or globs. A folder that `treesweep export`
    wrote needs no `config`.
    """
    from orchestrator.parsers.exporting import exported_folder
    from orchestrator.parsers.loading import load_exported, select

    location = location_of(os.fspath(folder))
    exported = exported_folder(location)
    if exported and (config or seed is not None or ensemble):
        raise InputError(f"{location} is an exported parser, so it takes no config, seed or ensemble")
    if exported:
        return Parser(load_exported(exported))
    if config is None:
        raise InputError(f"{location}: not an exported parser. With a sweep's folder, name a row of its table")
    return Parser(select(*open_sweep(location), joined(config), seed, ensemble=ensemble))
