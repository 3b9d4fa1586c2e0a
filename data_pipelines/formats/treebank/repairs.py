"""Escape the brackets that are words, or parts of words, and leave alone those that are a tree's own."""

import re

from data_pipelines.errors import shorten
from data_pipelines.formats.treebank.labels import is_phrase_label

_ESCAPED = {"(": "-LRB-", ")": "-RRB-"}
_PUNCTUATION_TAG = r"(?i:-?[lr][rsc]b-?|\$\*lrb\*|pu|pun|punc|punct|ponct)"
# An empty pair is never a node, so `(PU ()` has one reading. `(NN ))` has two: it may be an empty leaf.
_OPENING = re.compile(rf"(\((?:{_PUNCTUATION_TAG}|[A-Z$][A-Z$*_-]*)\s+)\((?=\))")
_CLOSING = re.compile(r"(\((?!COMMENT)[^\s()]+\s+)\)(?=\))")
_CLOSING_PUNCTUATION = re.compile(rf"(\({_PUNCTUATION_TAG}\s+)\)(?=\))")
# Greynir's `\(`, and Sejong's `(/SS`. In `(SYM \)` the backslash is the word.
_BACKSLASHED = re.compile(r"(?<=\s)\\([()])(?=\s*\(lemma\s)|(?<=\(grm )\\([()])|(?<=\(lemma )\\([()])")
_MORPHEME = re.compile(r"(?<=\s)([()])(?=/S[A-Z]\b)")
_TIGER_TAG = re.compile(r"\(\$\((?=[\s#])")
_WORD_WITH_BRACKETS = re.compile(r"\(([^\s()]+)\s+([^\s()]*(?:\([^\s()]*\)[^\s()]*)+)\s*\)")
_WORD_WITH_NO_TAG = re.compile(r"\((?![A-Z][A-Z$0-9-]+\))\w[^\s()]*\)")
_PAIR_WITH_NO_SPACE = re.compile(r"\([^\s()]*\)")


def _certain(text: str) -> str:
    if "\\" in text:
        text = _BACKSLASHED.sub(lambda found: _ESCAPED[found[0][-1]], text)
    if "($(" in text:
        text = _TIGER_TAG.sub("($*LRB*", text)
    if "/S" in text:
        text = _MORPHEME.sub(lambda found: _ESCAPED[found[0]], text)
    return _OPENING.sub(r"\1-LRB-", text) if "()" in text else text


def _excess(text: str) -> int:
    return text.count(")") - text.count("(")


def depth_change(line: str) -> int:
    """Return how many more nodes a line opens than it closes."""
    line = _certain(line)
    return -_excess(_CLOSING_PUNCTUATION.sub(r"\1-RRB-", line) if " ))" in line else line)


def with_escaped_brackets(text: str) -> str:
    """Escape a whole tree's brackets that stand alone under a tag. A `)` is a word only if the tree then balances."""
    text = _certain(text)
    for pattern in (_CLOSING_PUNCTUATION, _CLOSING) if _excess(text) > 0 else ():
        repaired = pattern.sub(r"\1-RRB-", text)
        if not _excess(repaired):
            return repaired
    return text


def _escaped_leaf(found: re.Match[str]) -> str:
    tag, word = found.groups()
    if is_phrase_label(tag) and _PAIR_WITH_NO_SPACE.fullmatch(word):
        return found[0]  # an empty leaf: `(NP (NN))`
    return f"({tag} {word.replace('(', '-LRB-').replace(')', '-RRB-')})"


def with_escaped_words(text: str) -> str:
    """Escape the brackets within the words of a labelled tree, as in `(NN item(s))`.

    Raises `ValueError` for a pair such as `(cat)` that is left, since reading it as an empty leaf would lose a word.
    """
    if not _PAIR_WITH_NO_SPACE.search(text):
        return text
    text = _WORD_WITH_BRACKETS.sub(_escaped_leaf, text)
    if untagged := _WORD_WITH_NO_TAG.search(text):
        raise ValueError(f"{shorten(untagged[0], 40)} is a word with no tag, or a tag with no word")
    return text
