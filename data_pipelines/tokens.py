"""Which tokens are punctuation, and which are numbers. No language's word list is involved."""

import html
import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

_ESCAPED_BRACKET = re.compile(r"-[lr][rsc]b-", re.IGNORECASE)
_ENTITY = re.compile(r"&(amp|apos|quot|lt|gt|#124|#91|#93|#39|#34);")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_NUMBER = re.compile(r"[-+]?\.?\d+([.,:/-]\d+)*")
LONGEST_ENDING = 3
_CHARACTER_BITS = 21


def without_escapes(text: str) -> str:
    r"""Undo the Penn Treebank's escapes, `\/` and `\*`, and those of Moses and XML, such as `&apos;`."""
    if "\\" in text:
        text = text.replace("\\/", "/").replace("\\*", "*")
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def plain(text: str) -> str:
    """Return text with each sign in its plainest spelling: no escapes, no full-width forms, and straight quotes."""
    straight = unicodedata.normalize("NFKC", without_escapes(text)).translate(_STRAIGHT_QUOTES)
    return straight.replace("``", '"').replace("''", '"')


def is_punctuation(token: str) -> bool:
    """Whether a token is made of punctuation alone. The signs `& % # @` are read aloud, so they are words."""
    marks = all(unicodedata.category(char).startswith("P") or char == "`" for char in token)
    return (marks and token not in "&%#@") or _ESCAPED_BRACKET.fullmatch(token) is not None


def as_scored(token: str) -> str:
    """Return a token's plain spelling if only that shows whether it is punctuation, as with a full-width `%`."""
    if token.isascii() or is_punctuation(token) == is_punctuation(plain(token)):
        return token
    return plain(token)


def is_number(token: str) -> bool:
    return _NUMBER.fullmatch(token) is not None


def spelling(token: str) -> int:
    """Pack a token's last three characters into one number, the last lowest. A capital makes it negative."""
    ending = unicodedata.normalize("NFC", token.lower())[-LONGEST_ENDING:]
    packed = sum(ord(char) << _CHARACTER_BITS * place for place, char in enumerate(reversed(ending)))
    return -packed if token[0].isupper() else packed


def ending_of(spellings: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    """Return the spellings of only the last `size` characters, with no capital."""
    return np.abs(spellings) & ((1 << _CHARACTER_BITS * size) - 1)
