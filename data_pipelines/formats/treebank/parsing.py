"""Turn the text of one tree into its words, tags and spans.

NLTK's `Tree.fromstring` is not used. It takes seconds to import, is several times slower, and refuses a depth of 500.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from data_pipelines.errors import shorten
from data_pipelines.formats.treebank.labels import labels_of
from data_pipelines.formats.treebank.layout import TreeText
from data_pipelines.formats.treebank.leaves import MORPHEMES, Leaves, as_in_sentence
from data_pipelines.formats.treebank.repairs import with_escaped_words
from data_pipelines.tokens import without_escapes
from data_pipelines.trees import Tree, split_words, unescape

MAX_TREE_ITEMS = 30_000

_BRACKET_AND_TEXT = re.compile(r"([()])\s*([^()]*)")
_WORD_WITH_NO_TAG = re.compile(r"\((?![A-Z][A-Z$0-9-]+\))\w[^\s()]*\)")
_ROOTS = ("", "ROOT", "TOP")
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
    tags: list[str]
    """The treebank's own tag of each word; an empty string for a word that has none."""
    text: str
    """The tree on one line, without what was dropped."""


class _Opening(NamedTuple):
    """What an opening bracket and the text after it say."""

    label: str
    words: list[str]
    dropped: str = ""
    """The kind of thing that this node is, if it is no part of the sentence."""


class _OpenNode(NamedTuple):
    label: str
    first_word: int
    first_piece: int


def check_tree(text: str) -> None:
    """Raise `ValueError` if a tree is too large or is unbalanced."""
    opening = text.count("(")
    closing = text.count(")")
    if len(text) > MAX_TREE_ITEMS and opening + closing + len(text.split()) > MAX_TREE_ITEMS:
        raise ValueError(f"more than the limit of {MAX_TREE_ITEMS:,} words, labels and brackets")
    if opening != closing:
        raise ValueError(f"unbalanced tree: {opening} '(' and {closing} ')'")


class _Builder:
    """One tree, as its brackets are read from left to right."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.nodes: list[tuple[int, int, str]] = []
        self.parents: list[_OpenNode] = []
        self._pieces: list[str | int] = []  # brackets with their labels, and the numbers of words

    def open(self, label: str) -> None:
        self.parents.append(_OpenNode(label, len(self.words), len(self._pieces)))
        self._pieces.append(f"({label}")

    def add(self, words: list[str]) -> None:
        for word in words:
            self._pieces.append(len(self.words))
            self.words.append(word)
            self.tags.append("")

    def tag_words(self) -> None:
        label, start, _ = self.parents[-1]
        self.tags[start:] = [tag or label for tag in self.tags[start:]]

    def close(self) -> bool:
        """Close a node, and return whether it has any words."""
        label, start, first_piece = self.parents.pop()
        end = len(self.words)
        if end == start:
            del self._pieces[first_piece:]
            return False
        self._pieces.append(")")
        if end - start > 1:
            self.nodes += [(start, end, name) for name in labels_of(label)]
        elif not self.tags[start]:
            self.tags[start] = label
        return True

    def text(self, *, labelled: bool) -> str:
        opening, closing = ("-LRB-", "-RRB-") if labelled else ("**LP**", "**RP**")
        words = [word.replace("(", opening).replace(")", closing) for word in self.words]
        text = " ".join([piece if isinstance(piece, str) else words[piece] for piece in self._pieces])
        return text.replace(" )", ")") if labelled else text


class TreeReader:
    """Reads the trees of one file, and counts what it drops from them."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.dropped = Counter[str]()
        self._openings: dict[str, _Opening] = {}

    def _words(self, text: str) -> list[str]:
        words = [unescape(word) for word in self.notation.leaves.words(text)]
        return words if self.notation.literal else [without_escapes(word) for word in words]

    def _opening(self, text: str) -> _Opening:
        if not text:
            return _Opening("", [])
        if not self.notation.labelled:
            return _Opening("", self._words(text))
        label, *rest = text.rstrip().split(maxsplit=1)
        name = label.upper()
        if name == "-NONE-":
            return _Opening(label, [], _EMPTY_ELEMENTS)
        if not self.notation.literal:
            if name in ("<T", "<L"):
                raise ValueError("a derivation of CCGbank, which treesweep does not read")
            if name.startswith("-NONE-") or (rest and self.notation.leaves.is_empty(label, rest[0])):
                return _Opening(label, [], _EMPTY_ELEMENTS)
            if name == "-DFL-":
                return _Opening(label, [], "disfluency marks")
            if name == "CODE":
                return _Opening(label, [], "CODE nodes")
            if label in _DROPPED_BY_PLACE:  # its text is in no form that leaves have
                return _Opening(label, split_words(rest[0]) if rest else [])
        return _Opening(label, self._words(rest[0]) if rest else [])

    def _dropped_here(self, label: str, parents: list[_OpenNode]) -> str:
        """Return the kind of a node that is dropped for where it stands. Within a sentence, META has real words."""
        if self.notation.literal or not parents:
            return ""
        if label in _ANALYSES:
            return "lemmas"
        if label == "ID" and len(parents) == 1 and parents[0].label in _ROOTS:
            return "ID nodes"
        if label in _META and len(parents) == 1 and not parents[0].label:
            return "META nodes"
        return ""

    def read(self, found: TreeText) -> ParsedTree:
        """Read a balanced tree. Raises `ValueError`, with the cause, unless the text is exactly one tree."""
        text = found.text.strip()
        if not text.startswith("("):
            return self._lone_word(found)
        if self.notation.labelled and not self.notation.literal:
            text = with_escaped_words(text)
            if untagged := _WORD_WITH_NO_TAG.search(text):
                raise ValueError(f"{shorten(untagged[0], 40)} is a word with no tag, or a tag with no word")
        builder = self._build(_BRACKET_AND_TEXT.findall(text))
        if found.sentence and builder.words and self.notation.leaves.form == MORPHEMES:
            builder.words = as_in_sentence(builder.words, found.sentence)
        written = builder.text(labelled=self.notation.labelled)
        return ParsedTree(found.line, Tree(builder.words, builder.nodes), builder.tags, written)

    def _build(self, steps: list[tuple[str, str]]) -> _Builder:
        builder = _Builder()
        depth = 0
        dropped_at = 0  # the depth of the node that is being dropped, if any
        for place, (bracket, after) in enumerate(steps, start=1):
            if bracket == "(":
                depth += 1
                if not dropped_at and not self._open(builder, after):
                    dropped_at = depth
                continue
            if not dropped_at:
                has_words = builder.close()
                if not has_words and depth > 1 and steps[place - 2][0] == "(":
                    self.dropped["leaves with no word"] += 1
            elif dropped_at == depth:
                dropped_at = 0
            depth -= 1
            if not depth and (after or place < len(steps)):
                raise ValueError(_NOT_ONE_TREE)
            if after and not dropped_at:
                builder.add(self._words(after))
        return builder

    def _open(self, builder: _Builder, text: str) -> bool:
        """Open a node and return True, or count it as dropped and return False."""
        if text not in self._openings:
            self._openings[text] = self._opening(text)
        label, words, kind = self._openings[text]
        if not kind and label in _DROPPED_BY_PLACE:
            kind = self._dropped_here(label, builder.parents)
        if kind:
            self.dropped[kind] += 1
            if label in _ANALYSES:  # it stands under the tag of the word or words before it
                builder.tag_words()
            return False
        builder.open(label)
        builder.add(words)
        return True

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
        return ParsedTree(found.line, Tree([word], []), [""], words[0])
