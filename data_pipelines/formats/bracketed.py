"""Read a file of bracketed trees, with or without labels, as a treebank or a parser wrote it."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from data_pipelines.errors import InputError
from data_pipelines.formats.kinds import Kind, kind_of
from data_pipelines.formats.treebank.heads import has_labels
from data_pipelines.formats.treebank.layout import TreeText, is_failed_parse, tree_texts
from data_pipelines.formats.treebank.leaves import PLAIN, WORD_LEMMA, field_names, leaves_of
from data_pipelines.formats.treebank.parsing import Notation, ParsedTree, TreeReader, check_tree
from data_pipelines.storage.files import read_lines
from data_pipelines.storage.remote import Location
from data_pipelines.trees import Tree


@dataclass(frozen=True)
class Reading:
    """The trees of a file, as one notation gives them."""

    parsed: list[ParsedTree]
    notation: Notation

    @property
    def trees(self) -> list[Tree]:
        return [parsed.tree for parsed in self.parsed]


def _has_only_sentences(lines: Sequence[str]) -> bool:
    """Whether a file has sentences, and hardly a line that begins as a tree or its markup does."""
    trees = sum(line.lstrip().startswith(("(", "[", "{", "<")) for line in lines)
    sentences = sum(" " in line.strip() and line[0].isalnum() for line in lines)
    return sentences > 5 * trees


@dataclass(frozen=True)
class TreeFile:
    source: object
    """The file, as messages name it."""
    texts: Sequence[TreeText]

    @classmethod
    def load(cls, path: Location) -> Self:
        lines = read_lines(path)
        kind = kind_of(lines)
        is_text = kind is Kind.TEXT and _has_only_sentences(lines)
        if is_text or kind in (Kind.CONLLU, Kind.CAPTIONS):
            raise kind.refusal(path)
        return cls.of_lines(lines, path)

    @classmethod
    def of_lines(cls, lines: Sequence[str], source: object) -> Self:
        file = cls(source, tree_texts(lines, source))
        for found in file._real_trees():
            try:
                check_tree(found.text)
            except ValueError as error:
                raise file._fault(found, error) from None
        return file

    def _real_trees(self) -> list[TreeText]:
        return [found for found in self.texts if not is_failed_parse(found.text)]

    def _fault(self, found: TreeText, cause: object) -> InputError:
        return InputError(f"{self.source}, line {found.line}: {cause}")

    def without_blank_lines(self) -> "TreeFile":
        return TreeFile(self.source, [found for found in self.texts if found.text.strip()])

    def at_lines(self, lines: Container[int]) -> "TreeFile":
        return TreeFile(self.source, [found for found in self.texts if found.line in lines])

    def notation(self, *, brackets: str | None = None, leaves: str | None = None) -> Notation:
        """Find how the file writes its trees. The arguments are the values of `--brackets` and `--leaves`."""
        trees = self._real_trees()
        labelled = brackets == "labelled" if brackets else has_labels(trees, self.source)
        if labelled and trees:
            return Notation(labelled, leaves_of(trees, self.source, leaves))
        return Notation(labelled)

    def notations(self) -> Iterator[Notation]:
        """Yield every way to read the file, the likeliest first, for a caller who knows what the words must be."""
        with suppress(InputError):
            yield self.notation()
        yield Notation(labelled=True, literal=True)
        yield Notation(labelled=False, literal=True)
        fields = [name for found in self._real_trees()[:1] for name in field_names(found.text)]
        for leaves in (None, PLAIN, WORD_LEMMA, *fields):
            with suppress(InputError):
                yield self.notation(brackets="labelled", leaves=leaves)

    def parse(self, reader: TreeReader, *, may_fail: bool = False) -> Iterator[ParsedTree]:
        """Yield every sentence. If a parser `may_fail`, its mark for no parse is a tree with no words."""
        for found in self.texts:
            if may_fail and is_failed_parse(found.text):
                yield ParsedTree(found.line, Tree([], []))
                continue
            dropped_before = reader.dropped.total()
            try:
                parsed = reader.read(found)
            except ValueError as error:
                raise self._fault(found, error) from None
            if not parsed.tree.words and reader.dropped.total() == dropped_before:
                raise self._fault(found, "a tree with no words")
            if parsed.tree.words:
                yield parsed
            else:  # it is no sentence, as a speaker's code is not
                reader.dropped["trees that held nothing else"] += 1

    def read(self, notation: Notation | None = None, *, may_fail: bool = False) -> Reading:
        reader = TreeReader(notation or self.notation())
        parsed = list(self.parse(reader, may_fail=may_fail))
        if not parsed:
            raise InputError(f"{self.source}: no trees in the file")
        return Reading(parsed, reader.notation)


def parse_tree(text: str, *, labelled: bool) -> Tree:
    """Parse a tree whose leaves are its words. Raises `ValueError`, with the cause, unless it is exactly one tree."""
    check_tree(text)
    tree = TreeReader(Notation(labelled, literal=True)).read(TreeText(1, text)).tree
    if not tree.words:
        raise ValueError("a tree with no words")
    return tree


def read_trees(path: Location) -> list[Tree]:
    return TreeFile.load(path).read().trees
