"""Split raw text into tokens: by default, as MSCOCO's captions were split for VG-NSL."""

import re
import unicodedata
from collections.abc import Callable, Mapping

from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from nltk.tokenize.punkt import PunktParameters

# NLTK's trained splitter of sentences would need a download. These are the abbreviations that captions have.
_ABBREVIATIONS = PunktParameters()
_ABBREVIATIONS.abbrev_types = {"mr", "mrs", "ms", "dr", "st", "mt", "ft", "vs", "u.s", "a.m", "p.m"}
_SENTENCES = PunktSentenceTokenizer(_ABBREVIATIONS)
_WORDS = NLTKWordTokenizer()


def tokenise(text: str) -> list[str]:
    return [token for sentence in _SENTENCES.tokenize(" ".join(text.split())) for token in _WORDS.tokenize(sentence)]


def _characters(text: str) -> list[str]:
    """Split a script that has no spaces, such as Chinese. A run of Latin letters or of digits stays whole."""
    return re.findall(r"[A-Za-z0-9]+|\S", unicodedata.normalize("NFC", text))


TOKENISERS: Mapping[str, Callable[[str], list[str]]] = {
    "nltk": tokenise,
    "whitespace": str.split,
    "characters": _characters,
}
