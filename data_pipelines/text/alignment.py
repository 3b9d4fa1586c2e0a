"""Fit a tree to its sentence, though the program that wrote it treated some of the tokens in its own way."""

import re
from collections.abc import Sequence
from itertools import accumulate

from data_pipelines.sentences import SPECIAL_WORDS, UNKNOWN, fold
from data_pipelines.tokens import is_punctuation, plain
from data_pipelines.trees import Tree, unescape

# The PCFG family writes N for each run of digits, so that 4:15 is N:N.
_DIGITS = re.compile(r"\d[\d,.]*")


def _compared(word: str) -> str:
    return fold(plain("_".join(unescape(word).split())))


def _is_same(word: str, written: str) -> bool:
    if word == written or written == SPECIAL_WORDS[UNKNOWN]:
        return True
    return _compared(written) in (_compared(word), _DIGITS.sub("n", _compared(word)))


def same_words(gold: Sequence[str], other: Sequence[str]) -> bool:
    """Whether `other` is the same sentence, though it may have `<unk>` for any word, and N for numbers."""
    return gold == other or (len(gold) == len(other) and all(map(_is_same, gold, other)))


def _split_at_spaces(tree: Tree) -> Tree:
    edges = [0, *accumulate(len(word.split()) for word in tree.words)]
    return Tree(" ".join(tree.words).split(), [(edges[start], edges[end], label) for start, end, label in tree.nodes])


def gold_for(tree: Tree, words: Sequence[str]) -> Tree | None:
    """Return a gold tree if it is of these words. They may be split where it has a no-break space."""
    if same_words(tree.words, words):
        return tree
    split = _split_at_spaces(tree)
    return split if same_words(split.words, words) else None


def may_be_unscored(words: Sequence[str]) -> list[bool]:
    """Flag the tokens that a parser may never have seen: punctuation, and the `$` and `#` that Kim et al. remove."""
    return [is_punctuation(word) or plain(word) in ("$", "#") for word in words]


def parse_for(tree: Tree, words: Sequence[str], unscored: Sequence[bool] = ()) -> Tree | None:
    """Return a parser's tree over `words`, or None if it is of another sentence.

    A failed parse has no spans. The parser may not have seen the tokens that are `unscored`.
    """
    if not tree.words:
        return Tree(list(words), [])
    if same_words(words, tree.words) or same_words(tree.words, words):
        return Tree(list(words), tree.nodes)
    split = _split_at_spaces(tree)
    if same_words(words, split.words):
        return Tree(list(words), split.nodes)
    places: list[int] = []
    for place, (word, may_lack) in enumerate(zip(words, unscored, strict=False)):
        if len(places) < len(tree.words) and _is_same(word, tree.words[len(places)]):
            is_unknown = tree.words[len(places)] == SPECIAL_WORDS[UNKNOWN]
            places += [] if may_lack and is_unknown else [place]
        elif not may_lack:
            return None
    if len(places) < len(tree.words):
        return None
    return Tree(list(words), [(places[start], places[end - 1] + 1, label) for start, end, label in tree.nodes])
