"""Part-of-speech tags, and the universal ones of Petrov et al. (2012)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from data_pipelines.sentences import fold

_LEAF = re.compile(r"\(([^\s()]+)\s+[^\s()]+\s*\)", re.ASCII)
_PENN = {
    "NOUN": "NN NNS NNP NNPS",
    "VERB": "VB VBD VBG VBN VBP VBZ MD",
    "ADJ": "JJ JJR JJS",
    "ADV": "RB RBR RBS WRB",
    "PRON": "PRP PRP$ WP WP$",
    "DET": "DT PDT WDT EX",
    "ADP": "IN",
    "NUM": "CD",
    "CONJ": "CC CCONJ SCONJ",
    "PRT": "RP TO POS PART",
    ".": ", : `` '' -LRB- -RRB- # $ HYPH PUNCT",
}
UNIVERSAL = (*_PENN, "X")
_AS_UNIVERSAL = {tag: name for name, tags in _PENN.items() for tag in (name, *tags.split())} | {"PROPN": "NOUN"}


def universal_tags(line: str, words: int) -> list[str]:
    """Return the universal tags in a labelled tree, or an empty list unless each of its `words` words has a tag."""
    tags = [_AS_UNIVERSAL.get(tag.upper(), "X") for tag in _LEAF.findall(line) if tag != "-NONE-"]
    return tags if len(tags) == words and set(tags) != {"X"} else []


def commonest_tags(tagged: Iterable[tuple[str, Sequence[str]]]) -> dict[str, str]:
    """Return each word's most frequent tag, given pairs of a caption and its tags."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for caption, tags in tagged:
        for word, tag in zip(fold(caption).split(), tags, strict=False):
            counts[word][tag] += 1
    return {word: tag_counts.most_common(1)[0][0] for word, tag_counts in counts.items()}
