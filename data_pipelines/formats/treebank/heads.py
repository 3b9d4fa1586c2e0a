"""Whether the first item in a bracket is a label, as in `(NP`, or a word, as in `( A` and `((a`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto

from data_pipelines.errors import InputError
from data_pipelines.formats.treebank.layout import TreeText

_BRACKET = re.compile(r"([()])\s*([^\s()]?)")
_CAPITAL_HEAD = re.compile(r"\(\s*[A-Z]")
_OTHER_HEAD = re.compile(r"\(\s*(?:[A-Z]*[a-z]|[^\s!-~])")
_SPACED_HEAD = re.compile(r"\([ \t]+[^\s()]")
_WORD_AFTER_BRACKET = re.compile(r"\)\s*[^\s()]")
_INNER_BRACKET_WITH_NO_HEAD = re.compile(r"[^\s(]\s*\(\s*\(")
_LABEL_AND_TAG = re.compile(r"\((?:NP|VP|PP|IP|S)(?:-\S+)?\s+\([A-Z]+\s")


class _Evidence(Enum):
    WORDS = auto()
    """Only an unlabelled tree has this form."""
    LABELS = auto()
    """Both of the next two."""
    SISTERS = auto()
    """A head has two brackets under it, which no unlabelled binary tree has."""
    CAPITALS = auto()
    """Every head is written as a label is."""
    NONE = auto()


def _structure(text: str) -> _Evidence:
    """Return the first evidence that the nesting of the brackets gives."""
    has_head: list[bool] = []
    previous = ""
    for found in _BRACKET.finditer(text):
        bracket, letter = found.groups()
        if bracket == "(":
            if previous == ")" and has_head and has_head[-1]:
                return _Evidence.SISTERS
            has_head.append(bool(letter))
        else:
            del has_head[-1:]
            if letter and has_head and not has_head[-1]:
                return _Evidence.WORDS
        previous = bracket
    return _Evidence.NONE


def _evidence(text: str) -> _Evidence:
    has_capitals = _CAPITAL_HEAD.search(text) and not _OTHER_HEAD.search(text)
    if _SPACED_HEAD.search(text):
        return _structure(text) if has_capitals and not _WORD_AFTER_BRACKET.search(text) else _Evidence.WORDS
    structure = _structure(text)
    if has_capitals and structure is not _Evidence.WORDS:
        return _Evidence.LABELS if structure is _Evidence.SISTERS else _Evidence.CAPITALS
    return _Evidence.WORDS if _INNER_BRACKET_WITH_NO_HEAD.search(text) else structure


def has_labels(trees: Sequence[TreeText], source: object) -> bool:
    """Decide from the structure of every tree. Raises `InputError` if the trees disagree."""
    lines = defaultdict(list)
    for tree in trees:
        if "(" in tree.text:
            evidence = _evidence(tree.text)
            lines[evidence].append(tree.line)
            if evidence is _Evidence.WORDS and len(_LABEL_AND_TAG.findall(tree.text)) > 1:
                lines[_Evidence.LABELS].append(tree.line)  # a damaged tree, which may be the only one
    total = sum(map(len, lines.values()))
    certain = lines[_Evidence.LABELS]
    likely = lines[_Evidence.SISTERS] + lines[_Evidence.CAPITALS]
    unlabelled = lines[_Evidence.WORDS]
    if certain or 2 * len(likely) > total:
        if not unlabelled:
            return True
    elif unlabelled or not lines[_Evidence.SISTERS]:
        return False
    doubtful = (unlabelled or lines[_Evidence.NONE])[0]
    other = min(certain or likely)
    rest = "in part, it has them" if other == doubtful else f"that on line {other} seems to have them"
    raise InputError(
        f"{source}, line {doubtful}: this tree seems to have no labels, but {rest}. "
        "Mend it, or add --brackets labelled or --brackets unlabelled"
    )
