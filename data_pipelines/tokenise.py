"""Raw text into tokens, as MSCOCO's captions were split for VG-NSL."""

from nltk.tokenize import NLTKWordTokenizer

_TOKENIZER = NLTKWordTokenizer()


def tokenise(text: str) -> list[str]:
    tokens: list[str] = _TOKENIZER.tokenize(text)
    return tokens
