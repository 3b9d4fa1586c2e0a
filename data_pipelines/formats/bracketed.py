"""Read bracketed trees, with or without labels."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

from data_pipelines.errors import InputError
from data_pipelines.formats.tree_files import NO_BREAK, is_failed_parse, tree_texts
from data_pipelines.storage.remote import Location
from data_pipelines.trees import Tree, unescape

MAX_TREE_ITEMS = 30_000

_LABEL = re.compile(r"\(([^\s()]+)")
# A no-break space joins the parts of one token, as CoreNLP writes `2 1/2`, but does not join a label to its word.
_TOKEN = re.compile(rf"[()]|[^\s()]+(?:[{NO_BREAK}][^\s()]+)*")
_LABEL_END = re.compile(rf"(\([^\s()]+)[{NO_BREAK}]")
_HAS_NO_BREAK = re.compile(f"[{NO_BREAK}]")
_UNARY_CHAIN = re.compile(r"(?<=\w)(?:\+|::)(?=\w)")
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=].*")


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
            start = starts.pop()
            label = labels.pop()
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
    labelled = has_labels([text for _, text in texts])
    trees = []
    for number, text in texts:
        try:
            trees.append(Tree([], []) if may_fail and is_failed_parse(text) else parse_tree(text, labelled=labelled))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return trees


def read_trees(path: Location) -> list[Tree]:
    return parse_trees(tree_texts(path), path)
