"""What a treebank writes at its leaves: words, words with their analyses, and empty elements."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from os.path import commonpath

from data_pipelines.errors import InputError, shorten
from data_pipelines.formats.treebank.labels import is_phrase_label, labels_of
from data_pipelines.formats.treebank.layout import TreeText
from data_pipelines.trees import NO_BREAK, split_words, unescape

PLAIN = "plain"
WORD_LEMMA = "word-lemma"
MORPHEMES = "morphemes"

_LEAF = re.compile(r"\(\s*+([^\s()]++)\s++([^()]++)\)")
_STARRED = re.compile(r"(?!\*[LR]RB\*|\*\*[LR]P\*\*|\*-\*)\*(\S*\*)?(-\d+)*|\*[a-z+]+")
_NAMED_TRACE = re.compile(r"\*(T|ICH|pro|PRO|exp|con|arb|speaker|hearer)\*(-\d+)*")
_NULL_COMPLEMENTISER = re.compile(r"\((CP|SBAR)[^\s()]*\s+(\([^()]*\)\s*)?\(C 0\)")
_TAGS_OF_REAL_STARS = {"SYM", "PU", "PUN", "PUNC", "PUNCT", "NFP", "LS", "FW", "NN", "CD", "UH", ",", ".", ":"}
_TAGS_OF_EMPTY_ZERO = {"C", "P", "TO"}
_FIELD = re.compile(r"\{(\w+)=([^{}]*)\}")
_FIELDS = re.compile(rf"({_FIELD.pattern})+\s*")
_FIELDS_OF_WORD = ("turkish", "word", "form")
_MORPHEME = re.compile(r"(.+?)(?:__\d+)?/[A-Z][A-Z$]*(?:\s*\+\s*|\s*$)")
_TAGGED_WORD = re.compile(r"\S+/[A-Z.,:$`'#-]+")
_PLUS = re.compile(r"(?<=[A-Z])\s+\+\s+")
_MARK_WITH_LEMMA = re.compile(r"([.,;:?!\"])-\1")
_MOST_HYPHENS = 16
_FEWEST_LEAVES = 3
_NEARLY_ALL = 0.9


def _without_lemma(leaf: str) -> str:
    """Return the word of `word-lemma`. Either may have hyphens of its own."""
    places = [place for place, char in enumerate(leaf[:-1]) if char == "-" and place]
    if not places:
        return leaf
    if len(places) % 2:
        return leaf[: places[len(places) // 2]]
    lower = leaf.lower()
    return leaf[
        : max(reversed(places[:_MOST_HYPHENS]), key=lambda place: len(commonpath([lower[:place], lower[place + 1 :]])))
    ]


def _without_tags(leaf: str) -> str:
    morphemes = _MORPHEME.findall(leaf)
    return "".join(morphemes) if morphemes else leaf.rpartition("/")[0] or leaf


@dataclass(frozen=True)
class Leaves:
    """How one file writes its leaves."""

    form: str = PLAIN
    """`PLAIN`, `WORD_LEMMA`, `MORPHEMES`, or the name of the field of `{name=value}` that holds the word."""
    bare_empty_elements: bool = False
    """Whether empty elements have ordinary labels, as in `(NP-SBJ *pro*)`, in place of `-NONE-`."""

    def is_empty(self, label: str, text: str) -> bool:
        if self.form not in (PLAIN, WORD_LEMMA, MORPHEMES):
            return self.words(text) == ["*NONE*"]
        if not self.bare_empty_elements:
            return False
        name = labels_of(label)[0]
        if text == "0":
            lacks_lemma = self.form == WORD_LEMMA
            return lacks_lemma or name in _TAGS_OF_EMPTY_ZERO or name.startswith("W") or is_phrase_label(name)
        return name not in _TAGS_OF_REAL_STARS and _STARRED.fullmatch(text) is not None

    def words(self, text: str) -> list[str]:
        if self.form == PLAIN:
            return split_words(text)
        if self.form == WORD_LEMMA:
            return [_without_lemma(unescape(leaf)) for leaf in split_words(text)]
        if self.form == MORPHEMES:
            return [_without_tags(leaf) for leaf in split_words(_PLUS.sub("+", text))]
        value = dict(_FIELD.findall(text)).get(self.form)
        if value is None:
            raise ValueError(f"the leaf {shorten(text, 60)!r} has no {{{self.form}=...}}")
        return [NO_BREAK[0].join(value.split())] if value.strip() else []


def field_names(text: str) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _FIELD.findall(text)))


def _field_of_word(leaf: str, where: str) -> str:
    names = field_names(leaf)
    for name in _FIELDS_OF_WORD:
        if name in names:
            return name
    raise InputError(f"{where}: each leaf has the fields {', '.join(names)}. Name that of the word with --leaves NAME")


def _form(leaves: Counter[str], where: str) -> str:
    total = leaves.total()
    annotated = [leaf for leaf in leaves if _FIELDS.fullmatch(leaf)]
    if 2 * sum(leaves[leaf] for leaf in annotated) > total:
        return _field_of_word(annotated[0], where)
    if 2 * sum(count for leaf, count in leaves.items() if _TAGGED_WORD.fullmatch(leaf.split()[-1])) > total:
        return MORPHEMES
    hyphenated = sum(count for leaf, count in leaves.items() if "-" in unescape(leaf)[1:-1])
    if 2 * hyphenated <= total:
        return PLAIN
    if any(map(_MARK_WITH_LEMMA.fullmatch, leaves)):
        return WORD_LEMMA
    if hyphenated < _FEWEST_LEAVES:
        return PLAIN
    if hyphenated >= _NEARLY_ALL * total:
        return WORD_LEMMA
    raise InputError(
        f"{where}: most leaves have a hyphen, so they may be words or `word-lemma`. "
        f"Add --leaves {PLAIN} or --leaves {WORD_LEMMA}"
    )


def _is_surely_empty(tag: str, leaf: str) -> bool:
    if tag.upper().startswith("-NONE-"):
        return False
    return bool(_NAMED_TRACE.fullmatch(leaf) or (_STARRED.fullmatch(leaf) and is_phrase_label(tag)))


def _has_null_complementiser(trees: Sequence[TreeText]) -> bool:
    return any(_NULL_COMPLEMENTISER.search(tree.text) for tree in trees if "(C 0)" in tree.text)


def leaves_of(trees: Sequence[TreeText], source: object, form: str | None = None) -> Leaves:
    """Find how a file of labelled trees writes its leaves, unless their `form` is given."""
    pairs = Counter(chain.from_iterable(_LEAF.findall(tree.text) for tree in trees))
    tags = {tag.upper() for tag, _ in pairs}
    words = Counter[str]()
    has_empty_elements = False
    for (tag, written), count in pairs.items():
        leaf = written.strip()
        if leaf.startswith("*"):
            has_empty_elements = has_empty_elements or _is_surely_empty(tag, leaf)
        elif leaf != "0" and not tag.startswith(("ID", "CODE", "-NONE-")):
            words[leaf] += count
    form = form or _form(words, f"{source}, line {trees[0].line}")
    if any(tag.startswith("-NONE-") for tag in tags):
        return Leaves(form, has_empty_elements)
    # Keyaki and the historical corpora, which have these marks, all follow the Penn-Helsinki scheme.
    is_helsinki = form == WORD_LEMMA or "ID" in tags or _has_null_complementiser(trees)
    return Leaves(form, has_empty_elements or is_helsinki)


def as_in_sentence(words: Sequence[str], sentence: str) -> list[str]:
    """Respell joined morphemes as the sentence has them, since Korean contracts them. Keep them if they do not fit."""
    spaced = sentence.split()
    if len(spaced) == len(words):
        return spaced
    # Quotation marks and brackets are leaves of their own, so some of the sentence's tokens must be cut.
    remaining = spaced[::-1]
    respelt = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if not remaining:
            return list(words)
        token = remaining.pop()
        cut = len(word) if token.startswith(word) else token.find(following, 1)
        if following and 0 < cut < len(token):
            remaining.append(token[cut:])
            token = token[:cut]
        respelt.append(token)
    return list(words) if remaining else respelt
