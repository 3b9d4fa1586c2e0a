"""Part-of-speech tags, and the universal ones of Petrov et al. (2012)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from data_pipelines.formats.treebank.labels import labels_of
from data_pipelines.formats.treebank.parsing import ParsedTree
from data_pipelines.sentences import fold
from data_pipelines.tokens import as_scored, is_punctuation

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
_OTHER_PUNCTUATION = {"PU", "PUN", "PUNC", "PONCT", "GRM", "INTERP"}
_OTHER_WORDS = {"SYM", "LS", "FW", "UH", "NFP", "X", "XX"}
_PLACEHOLDERS = {"", "X", "XX", "T", "_"}
_NEARLY_ALL = 0.9


def _universal(written: str) -> str | None:
    name = labels_of(written)[0]
    if name in _OTHER_PUNCTUATION:
        return "."
    return "X" if name in _OTHER_WORDS else _AS_UNIVERSAL.get(name)


def universal_tags(parsed: Sequence[ParsedTree]) -> list[list[str]]:
    """Return each tree's universal tags, or an empty list for a tree in which some word has no tag.

    A tag that is not known here is punctuation if nearly all its words are, and X otherwise.
    """
    written = [entry.tags for entry in parsed]
    all_words = chain.from_iterable(entry.tree.words for entry in parsed)
    pairs = Counter(zip(chain.from_iterable(written), all_words, strict=True))
    words = Counter[str]()
    marks = Counter[str]()
    for (tag, word), count in pairs.items():
        words[labels_of(tag)[0]] += count
        marks[labels_of(tag)[0]] += count * is_punctuation(as_scored(word))
    universal = {}
    for tag in {tag for tag, _ in pairs if tag}:
        name = labels_of(tag)[0]
        universal[tag] = _universal(tag) or ("." if marks[name] >= _NEARLY_ALL * words[name] else "X")
    if set(words) <= _PLACEHOLDERS:
        return [[] for _ in parsed]
    return [[universal[tag] for tag in tags] if all(tags) else [] for tags in written]


def commonest_tags(tagged: Iterable[tuple[str, Sequence[str]]]) -> dict[str, str]:
    """Return each word's most frequent tag, given pairs of a caption and its tags."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for caption, tags in tagged:
        for word, tag in zip(fold(caption).split(), tags, strict=False):
            counts[word][tag] += 1
    return {word: tag_counts.most_common(1)[0][0] for word, tag_counts in counts.items()}
