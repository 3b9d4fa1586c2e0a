"""Trees as text: Penn Treebank brackets, and the unlabelled form `( ( A cat ) sleeps )`."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from data_pipelines.errors import InputError
from data_pipelines.files import read_lines
from data_pipelines.remote import Location

MAX_TREE_ITEMS = 30_000

_ESCAPES = {"**LP**": "(", "**RP**": ")", "-LRB-": "(", "-RRB-": ")"}
_ESCAPES |= {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)), re.IGNORECASE)
_LABEL = re.compile(r"\(([^\s()]+)")
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=].*")


class Tree(NamedTuple):
    words: list[str]
    nodes: list[tuple[int, int, str]]
    """Start, end and label of each node over two words or more. The label may be empty."""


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


def format_tree(words: Sequence[str], spans: Iterable[Span]) -> str:
    tokens = _escaped(words)
    for start, end in spans:
        tokens[start] = "( " + tokens[start]
        tokens[end - 1] += " )"
    return " ".join(tokens)


def format_trees(captions: Sequence[str], brackets: Brackets) -> list[str]:
    """Format each caption's tree as `format_tree` does, vectorised over all the words."""
    words, lengths = _escaped([" ".join(captions)])[0].split(), brackets.lengths
    if len(captions) != len(lengths) or len(words) != lengths.sum():
        raise ValueError("the trees are not of these captions")
    ends = lengths.cumsum()
    firsts = (ends - lengths)[brackets.sentence]

    def marks(mark: str, positions: NDArray[np.int64]) -> NDArray[np.object_]:
        counts = np.bincount(firsts + positions, minlength=len(words))
        return np.array([mark * count for count in range(counts.max(initial=0) + 1)], dtype=object)[counts]

    tokens = (marks("( ", brackets.start) + np.array(words, dtype=object) + marks(" )", brackets.end - 1)).tolist()
    return [" ".join(tokens[first:end]) for first, end in pairwise([0, *ends.tolist()])]


def parse_tree(text: str, *, labelled: bool) -> Tree:
    """Parse a bracketed tree. Raises `ValueError`, with the cause, unless `text` is exactly one tree."""
    tokens = text.replace("(", " ( ").replace(")", " ) ").split()
    if not tokens:
        raise ValueError("blank, where a tree should be")
    if len(tokens) > MAX_TREE_ITEMS:
        raise ValueError(f"more than the limit of {MAX_TREE_ITEMS:,} words, labels and brackets")
    if (opening := text.count("(")) != (closing := text.count(")")):
        raise ValueError(f"unbalanced tree: {opening} '(' and {closing} ')'. A tree must be on one line")
    words: list[str] = []
    nodes: list[tuple[int, int, str]] = []
    starts: list[int] = []
    labels: list[str] = []
    previous = ""
    for token in tokens:
        if previous and not starts:
            raise ValueError("not one tree: text lies outside the outermost brackets")
        if token == "(":
            starts.append(len(words))
            labels.append("")
        elif token == ")":
            if not starts:
                raise ValueError("unbalanced tree: a ')' closes nothing")
            start, label = starts.pop(), labels.pop()
            if len(words) - start > 1:
                nodes.append((start, len(words), _FUNCTION_TAGS.sub("", label) if len(label) > 2 else label))
        elif labelled and previous == "(":
            labels[-1] = token.upper()
        elif not labels or labels[-1] != "-NONE-":  # a treebank's traces are not words
            words.append(token)
        previous = token
    if not words:
        raise ValueError("a tree with no words")
    return Tree(unescape(" ".join(words)).split(), nodes)


def _unwrapped(line: str) -> str:
    """Return the line without the bare brackets that a treebank puts around a whole tree."""
    if not (match := re.fullmatch(r"\s*\(\s*(\(.*\))\s*\)\s*", line)):
        return line
    depths = accumulate((char == "(") - (char == ")") for char in match[1][:-1])
    return match[1] if all(depths) else line


def has_labels(lines: Sequence[str]) -> bool:
    """Whether what follows an opening bracket is a label, as in `(NP`, or a word, as in `( A` and `((a`."""
    sample = "\n".join(map(_unwrapped, lines[:200]))
    heads = _LABEL.findall(sample)
    if not heads or len(heads) < 0.95 * sample.count("("):
        return False
    # Lower-case heads with no sister nodes are the words of right-branching trees.
    return all(head == head.upper() for head in heads) or re.search(r"\)[ \t]*\(", sample) is not None


def read_trees(path: Location) -> list[Tree]:
    lines = read_lines(path)
    if not lines:
        raise InputError(f"{path}: no trees in the file")
    labelled = has_labels(lines)
    trees = []
    for number, line in enumerate(lines, start=1):
        try:
            trees.append(parse_tree(line, labelled=labelled))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return trees


def brackets_of(trees: Sequence[Tree], *, label: str | None = None) -> Brackets:
    spans = ([(start, end) for start, end, name in tree.nodes if label in (None, name)] for tree in trees)
    return Brackets.from_spans([len(tree.words) for tree in trees], spans)
