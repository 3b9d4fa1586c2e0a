"""Trees as text: Penn Treebank brackets, and the unlabelled form `( ( A cat ) sleeps )`."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from data_pipelines.errors import InputError
from data_pipelines.remote import Location
from data_pipelines.tree_files import NO_BREAK, is_failed_parse, tree_texts

MAX_TREE_ITEMS = 30_000

_ESCAPES = {"**LP**": "(", "**RP**": ")", "-LRB-": "(", "-RRB-": ")"}
_ESCAPES |= {"-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)), re.IGNORECASE)
_LABEL = re.compile(r"\(([^\s()]+)")
# A no-break space joins the parts of one token, as CoreNLP writes `2 1/2`, but does not join a label to its word.
_TOKEN = re.compile(rf"[()]|[^\s()]+(?:[{NO_BREAK}][^\s()]+)*")
_LABEL_END = re.compile(rf"(\([^\s()]+)[{NO_BREAK}]")
_HAS_NO_BREAK = re.compile(f"[{NO_BREAK}]")
_UNARY_CHAIN = re.compile(r"(?<=\w)(?:\+|::)(?=\w)")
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


@cache
def _labels(label: str) -> list[str]:
    """Return a node's labels without their function tags. `S+VP` is a chain of two nodes, given here lowest first."""
    return [_FUNCTION_TAGS.sub("", name) if len(name) > 2 else name for name in reversed(_UNARY_CHAIN.split(label))]


def parse_tree(text: str, *, labelled: bool) -> Tree:
    """Parse a bracketed tree. Raises `ValueError`, with the cause, unless `text` is exactly one tree."""
    tokens = text.replace("(", " ( ").replace(")", " ) ").split()
    if not text.isascii() and _HAS_NO_BREAK.search(text):
        tokens = _TOKEN.findall(_LABEL_END.sub(r"\1 ", text) if labelled else text)
    if not tokens:
        raise ValueError("blank, where a tree should be")
    if len(tokens) > MAX_TREE_ITEMS:
        raise ValueError(f"more than the limit of {MAX_TREE_ITEMS:,} words, labels and brackets")
    if (opening := text.count("(")) != (closing := text.count(")")):
        raise ValueError(f"unbalanced tree: {opening} '(' and {closing} ')'")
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
                nodes += [(start, len(words), name) for name in _labels(label)]
        elif labelled and previous == "(":
            labels[-1] = token.upper()
        elif not labels or labels[-1] != "-NONE-":  # a treebank's traces are not words
            words.append(token)
        previous = token
    if not words:
        raise ValueError("a tree with no words")
    return Tree(unescape(" ".join(words)).split(" "), nodes)


def _unwrapped(line: str) -> str:
    """Return the line without the bare brackets that a treebank puts around a whole tree."""
    if not (match := re.fullmatch(r"\s*\(\s*(\(.*\))\s*\)\s*", line)):
        return line
    depths = accumulate((char == "(") - (char == ")") for char in match[1][:-1])
    return match[1] if all(depths) else line


def has_labels(lines: Sequence[str]) -> bool:
    """Whether what follows an opening bracket is a label, as in `(NP`, or a word, as in `( A` and `((a`."""
    sample = [_unwrapped(line) for line in lines[:200] if not is_failed_parse(line)]
    headed = [line for line in sample if len(_LABEL.findall(line)) == line.count("(")]
    if not headed or len(headed) < 0.8 * len(sample):
        return False
    # With no sister nodes, the heads are the words of right-branching trees, unless they are all in capitals.
    text = "\n".join(headed)
    return re.search(r"\)[ \t]*\(", text) is not None or "".join(_LABEL.findall(text)).isupper()


def parse_trees(texts: Sequence[tuple[int, str]], path: Location, *, may_fail: bool = False) -> list[Tree]:
    """Parse what `tree_texts` found. If a parser `may_fail`, its mark for no parse is a tree with no words."""
    if not texts:
        raise InputError(f"{path}: no trees in the file")
    labelled, trees = has_labels([text for _, text in texts]), []
    for number, text in texts:
        try:
            trees.append(Tree([], []) if may_fail and is_failed_parse(text) else parse_tree(text, labelled=labelled))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return trees


def read_trees(path: Location) -> list[Tree]:
    return parse_trees(tree_texts(path), path)


def brackets_of(trees: Sequence[Tree], *, label: str | None = None) -> Brackets:
    spans = ([(start, end) for start, end, name in tree.nodes if label in (None, name)] for tree in trees)
    return Brackets.from_spans([len(tree.words) for tree in trees], spans)
