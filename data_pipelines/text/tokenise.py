"""Split raw text into sentences and tokens: by default, as MSCOCO's captions were split for VG-NSL."""

import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module

from data_pipelines.tokens import without_escapes

# NLTK's trained splitter of sentences would need a download. These are the abbreviations that captions have.
_IN_CAPTIONS = ("mr", "mrs", "ms", "dr", "st", "mt", "ft", "vs", "u.s", "a.m", "p.m")
_IN_PROSE = (*_IN_CAPTIONS, "e.g", "i.e", "etc", "cf", "al", "fig", "prof", "jr", "sr", "inc", "ltd", "co", "vol", "pp")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1) if chr(code) not in '"`'}
_AS_NLTK_KNOWS = _FULL_WIDTH | {ord("\u2019"): ord("'")}
# The full stops of Chinese, Japanese and Indian scripts, with any closing quotes or brackets.
_OTHER_SENTENCE = re.compile(r".+?(?:[\u3002\uff01\uff1f\u0964]+[\u300d\u300f\u201d\uff09]*|$)")


def import_nltk_lightly() -> None:
    """Import NLTK without its optional libraries, which are four fifths of its time and which no tokeniser needs.

    Only a command may do this, since the rest of NLTK then lacks them for the life of the process.
    """
    hidden = [name for name in ("scipy", "sklearn") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("nltk")
    finally:
        for name in hidden:
            del sys.modules[name]


@cache
def _sentence_splitter(abbreviations: tuple[str, ...]) -> Callable[[str], list[str]]:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer  # it takes seconds to import

    parameters = PunktParameters()
    parameters.abbrev_types = set(abbreviations)
    split: Callable[[str], list[str]] = PunktSentenceTokenizer(parameters).tokenize
    return split


@cache
def _word_splitter() -> Callable[[str], list[str]]:
    from nltk.tokenize import NLTKWordTokenizer

    split: Callable[[str], list[str]] = NLTKWordTokenizer().tokenize
    return split


def split_sentences(paragraph: str) -> list[str]:
    parts = _sentence_splitter(_IN_PROSE)(" ".join(paragraph.split()))
    return [sentence.strip() for part in parts for sentence in _OTHER_SENTENCE.findall(part)]


def _as_written(tokens: list[str], text: str) -> list[str]:
    """Give tokens the spelling that they have in the text. NLTK writes a straight double quote as two characters."""
    letters = "".join(text.split())
    place = 0
    written = []
    for token in tokens:
        if letters.startswith('"', place) and token in ("``", "''"):
            written.append(token)
            place += 1
        else:
            written.append(letters[place : place + len(token)])
            place += len(token)
    return written


def tokenise(text: str) -> list[str]:
    text = " ".join(without_escapes(text).split())
    known = text.translate(_AS_NLTK_KNOWS)
    tokens = [token for sentence in _sentence_splitter(_IN_CAPTIONS)(known) for token in _word_splitter()(sentence)]
    return tokens if known == text else _as_written(tokens, text)


def split_at_spaces(text: str) -> list[str]:
    return without_escapes(text).split()


def _characters(text: str) -> list[str]:
    """Split a script that has no spaces, such as Chinese. A run of Latin letters or of digits stays whole."""
    return re.findall(r"[A-Za-z0-9]+|\S", unicodedata.normalize("NFC", without_escapes(text)))


TOKENISERS: Mapping[str, Callable[[str], list[str]]] = {
    "nltk": tokenise,
    "whitespace": split_at_spaces,
    "characters": _characters,
}
