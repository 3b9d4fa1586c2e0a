"""Trees as text: Penn Treebank brackets, and the unlabelled form `( ( A cat ) sleeps )`."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span

NO_BREAK = "\u00a0\u2007\u202f"
_NO_LABEL = "X"
_WORD = re.compile(rf"\S+(?:[{NO_BREAK}]\S+)*")
_ESCAPES = {"**LP**": "(", "**RP**": ")", "-LRB-": "(", "-RRB-": ")"}
_ESCAPES |= {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}", "*LRB*": "(", "*RRB*": ")"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)), re.IGNORECASE)


class Tree(NamedTuple):
    words: list[str]
    nodes: list[tuple[int, int, str]]
    """Start, end and label of each node over two words or more. The label may be empty."""


def split_words(text: str) -> list[str]:
    """Split text at spaces. A no-break space joins the parts of one token, as CoreNLP writes `2 1/2`."""
    return text.split() if text.isascii() else _WORD.findall(text)


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0].upper()], text)


def _escaped(words: Sequence[str]) -> list[str]:
    return [word.replace("(", "**LP**").replace(")", "**RP**") for word in words]


def format_labelled(words: Sequence[str], nodes: Iterable[tuple[int, int, str]]) -> str:
    tokens = _escaped(words)
    for start, end, label in sorted(nodes, key=lambda node: node[1] - node[0]):
        tokens[start] = f"({label} {tokens[start]}"
        tokens[end - 1] += ")"
    return " ".join(tokens)


def format_penn(words: Sequence[str], nodes: Iterable[tuple[int, int, str]]) -> str:
    """Format a tree as the Penn Treebank does, for NLTK and EVALB. A phrase or a word with no label gets X."""
    if not words:
        return ""
    labelled = [(start, end, label or _NO_LABEL) for start, end, label in nodes]
    tagged = {start for start, end, _ in labelled if end - start == 1}
    labelled += [(place, place + 1, _NO_LABEL) for place in range(len(words)) if place not in tagged]
    if not any(end - start == len(words) > 1 for start, end, _ in labelled):
        labelled.append((0, len(words), _NO_LABEL))
    escaped = ["_".join(word.replace("(", "-LRB-").replace(")", "-RRB-").split()) for word in words]
    return format_labelled(escaped, labelled)


def format_tree(words: Sequence[str], spans: Iterable[Span]) -> str:
    tokens = _escaped(words)
    for start, end in spans:
        tokens[start] = "( " + tokens[start]
        tokens[end - 1] += " )"
    return " ".join(tokens)


def format_trees(captions: Sequence[str], brackets: Brackets) -> list[str]:
    """Format each caption's tree as `format_tree` does, vectorised over all the words."""
    words = _escaped([" ".join(captions)])[0].split()
    lengths = brackets.lengths
    if len(captions) != len(lengths) or len(words) != lengths.sum():
        raise ValueError("the trees are not of these captions")
    ends = lengths.cumsum()
    firsts = (ends - lengths)[brackets.sentence]

    def marks(mark: str, positions: NDArray[np.int64]) -> NDArray[np.object_]:
        counts = np.bincount(firsts + positions, minlength=len(words))
        return np.array([mark * count for count in range(counts.max(initial=0) + 1)], dtype=object)[counts]

    tokens = (marks("( ", brackets.start) + np.array(words, dtype=object) + marks(" )", brackets.end - 1)).tolist()
    return [" ".join(tokens[first:end]) for first, end in pairwise([0, *ends.tolist()])]


def brackets_of(trees: Sequence[Tree], *, label: str | None = None) -> Brackets:
    spans = ([(start, end) for start, end, name in tree.nodes if label in (None, name)] for tree in trees)
    return Brackets.from_spans([len(tree.words) for tree in trees], spans)
