"""Turn the text of one tree into its words, tags and spans.

NLTK's `Tree.fromstring` is not used. It takes seconds to import, is several times slower, and refuses a depth of 500.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from data_pipelines.formats.treebank.labels import labels_of
from data_pipelines.formats.treebank.layout import TreeText
from data_pipelines.formats.treebank.leaves import MORPHEMES, Leaves, as_in_sentence
from data_pipelines.formats.treebank.repairs import with_escaped_words
from data_pipelines.tokens import without_escapes
from data_pipelines.trees import Tree, split_words, unescape

MAX_TREE_ITEMS = 30_000

_Bracket = tuple[int, int, str]
_DROPPED_BY_LABEL = {"-DFL-": "disfluency marks", "CODE": "CODE nodes"}
_ANALYSES = ("lemma", "exp_seg", "exp_abbrev")
_META = ("META", "METADATA", "COMMENT", "VERSION")
_DROPPED_BY_PLACE = {"ID", *_META, *_ANALYSES}
_EMPTY_ELEMENTS = "empty elements"
_NOT_ONE_TREE = "not one tree: text lies outside the outermost brackets"


@dataclass(frozen=True)
class Notation:
    """How one file writes its trees."""

    labelled: bool
    leaves: Leaves = field(default_factory=Leaves)
    literal: bool = False
    """Whether every leaf is a word as it stands, except under `-NONE-`."""


class ParsedTree(NamedTuple):
    line: int
    tree: Tree
    brackets: Sequence[_Bracket] = ()
    """Every bracket that holds a word, the inner ones first, with its label as it was written."""

    @property
    def tags(self) -> list[str]:
        """The treebank's own tag of each word; an empty string for a word that has none."""
        tags = [""] * len(self.tree.words)
        for start, end, label in reversed(self.brackets):
            if end - start == 1 and label:
                tags[start] = label
        return tags

    @property
    def text(self) -> str:
        """The tree on one line, without what was dropped."""
        closing = ")" if any(label for _, _, label in self.brackets) else " )"
        tokens = [word.replace("(", "-LRB-").replace(")", "-RRB-") for word in self.tree.words]
        for start, end, label in self.brackets:
            tokens[start] = f"({label} {tokens[start]}"
            tokens[end - 1] += closing
        return " ".join(tokens)


class _Piece(NamedTuple):
    """What lies between one opening bracket and the next. The same pieces recur throughout a treebank."""

    label: str
    words: list[str]
    dropped: str
    """The kind of thing that the bracket holds, if that is no part of the sentence."""
    tails: list[str]
    """The text after each closing bracket."""


def check_tree(text: str) -> None:
    """Raise `ValueError` if a tree is too large or is unbalanced."""
    opening = text.count("(")
    closing = text.count(")")
    if len(text) > MAX_TREE_ITEMS and opening + closing + len(text.split()) > MAX_TREE_ITEMS:
        raise ValueError(f"more than the limit of {MAX_TREE_ITEMS:,} words, labels and brackets")
    if opening != closing:
        raise ValueError(f"unbalanced tree: {opening} '(' and {closing} ')'")


def _tags_of_a_compound(start: int, tag: str, end: int) -> list[_Bracket]:
    """Greynir puts a name or a fixed phrase under one tag, with one lemma. Give each of its words that tag."""
    return [(place, place + 1, tag) for place in range(start, end)] if end - start > 1 else []


class TreeReader:
    """Reads the trees of one file, and counts what it drops from them."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.dropped = Counter[str]()
        self._pieces: dict[str, _Piece] = {}

    def _words(self, text: str) -> list[str]:
        words = [unescape(word) for word in self.notation.leaves.words(text)]
        return words if self.notation.literal else [without_escapes(word) for word in words]

    def _dropped_kind(self, label: str, text: str) -> str:
        name = label.upper()
        if name == "-NONE-":
            return _EMPTY_ELEMENTS
        if self.notation.literal:
            return ""
        if name in ("<T", "<L"):
            raise ValueError("a derivation of CCGbank, which treesweep does not read")
        if name in _DROPPED_BY_LABEL or label in _DROPPED_BY_PLACE:
            return _DROPPED_BY_LABEL.get(name, "")
        is_empty = name.startswith("-NONE-") or (text and self.notation.leaves.is_empty(label, text))
        return _EMPTY_ELEMENTS if is_empty else ""

    def _piece(self, text: str) -> _Piece:
        inside, *tails = [part.strip() for part in text.split(")")]
        if not self.notation.labelled or not inside:
            return _Piece("", self._words(inside) if inside else [], "", tails)
        label = inside.split(maxsplit=1)[0]
        leaf = inside[len(label) :].lstrip()
        dropped = self._dropped_kind(label, leaf)
        if dropped or not leaf:
            return _Piece(label, [], dropped or ("leaves with no word" if tails else ""), tails)
        return _Piece(label, split_words(leaf) if label in _DROPPED_BY_PLACE else self._words(leaf), "", tails)

    def _dropped_here(self, label: str, parents: Sequence[tuple[int, str]]) -> str:
        """Return the kind of a node that is dropped for where it stands. Within a sentence, META has real words."""
        if self.notation.literal or not parents:
            return ""
        if label in _ANALYSES:
            return "lemmas"
        root = parents[0][1] if len(parents) == 1 else None
        if label == "ID":
            return "ID nodes" if root in ("", "ROOT", "TOP") else ""
        return "META nodes" if root == "" else ""

    def _walk(self, texts: Sequence[str]) -> tuple[list[str], list[_Bracket]]:
        """Return the words and brackets of a tree that has been cut at its opening brackets."""
        words: list[str] = []
        brackets: list[_Bracket] = []
        parents: list[tuple[int, str]] = []  # the first word and the label of each open node
        skipped = 0  # how many brackets are open in a node that is being dropped
        for place, text in enumerate(texts, start=1):
            if skipped:
                skipped += 1
                tails = [tail.strip() for tail in text.split(")")[1:]]
            else:
                if text not in self._pieces:
                    self._pieces[text] = self._piece(text)
                label, own_words, dropped, tails = self._pieces[text]
                if label in _DROPPED_BY_PLACE:
                    dropped = self._dropped_here(label, parents) or dropped
                    if label == "lemma" and dropped:
                        brackets += _tags_of_a_compound(*parents[-1], len(words))
                if dropped:
                    self.dropped[dropped] += 1
                    skipped = 1
                else:
                    parents.append((len(words), label))
                    words += own_words
            for tail in tails:
                if skipped:
                    skipped -= 1
                else:
                    start, label = parents.pop()
                    if start < len(words):
                        brackets.append((start, len(words), label))
                if skipped:
                    continue
                if not parents and (tail or place < len(texts)):
                    raise ValueError(_NOT_ONE_TREE)
                if tail:
                    words += self._words(tail)
        return words, brackets

    def read(self, found: TreeText) -> ParsedTree:
        """Read a balanced tree. Raises `ValueError`, with the cause, unless the text is exactly one tree."""
        text = found.text.strip()
        if not text.startswith("("):
            return self._lone_word(found)
        if self.notation.labelled and not self.notation.literal:
            text = with_escaped_words(text)
        words, brackets = self._walk(text.split("(")[1:])
        if found.sentence and words and self.notation.leaves.form == MORPHEMES:
            words = as_in_sentence(words, found.sentence)
        nodes = [(start, end, name) for start, end, label in brackets if end - start > 1 for name in labels_of(label)]
        return ParsedTree(found.line, Tree(words, nodes), brackets)

    def _lone_word(self, found: TreeText) -> ParsedTree:
        """Read a sentence of one word, which needs no brackets."""
        words = split_words(found.text)
        if not words:
            raise ValueError("blank, where a tree should be")
        if found.text.strip().startswith(")"):
            raise ValueError("unbalanced tree: a ')' closes nothing")
        if len(words) > 1 or "(" in found.text:
            raise ValueError(_NOT_ONE_TREE)
        word = unescape(words[0]) if self.notation.literal else without_escapes(unescape(words[0]))
        return ParsedTree(found.line, Tree([word], []))
