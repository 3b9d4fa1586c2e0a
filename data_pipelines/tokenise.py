"""Split raw text into tokens, as MSCOCO's captions were split for VG-NSL."""

from nltk.tokenize import NLTKWordTokenizer, PunktSentenceTokenizer
from nltk.tokenize.punkt import PunktParameters

# NLTK's trained splitter of sentences would need a download. These are the abbreviations that captions have.
_ABBREVIATIONS = PunktParameters()
_ABBREVIATIONS.abbrev_types = {"mr", "mrs", "ms", "dr", "st", "mt", "ft", "vs", "u.s", "a.m", "p.m"}
_SENTENCES = PunktSentenceTokenizer(_ABBREVIATIONS)
_WORDS = NLTKWordTokenizer()


def tokenise(text: str) -> list[str]:
    return [token for sentence in _SENTENCES.tokenize(" ".join(text.split())) for token in _WORDS.tokenize(sentence)]
