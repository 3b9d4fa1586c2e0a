"""Random trees, written in every form and read back, whole and damaged."""

import json
import random
import re

import nltk
import pytest

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile

WORDS = ["mill", "Rye", "I", "NP", "0", "*", "3/4", "(", ")", "f(x)", "粉", "été", "#", ";", "[", "{", "&", "well-fed"]
LABELS = ["NP", "VP", "PP", "S"]


def random_tree(chance, size):
    """A word, or a list of a label and two or three subtrees."""
    if size == 1:
        return chance.choice(WORDS)
    cuts = sorted(chance.sample(range(1, size), min(size - 1, chance.choice([1, 1, 2]))))
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True)]
    return [chance.choice(LABELS), *(random_tree(chance, part) for part in sizes)]


def words_and_spans(tree, start=0):
    if isinstance(tree, str):
        return [tree], set()
    words = []
    spans = set()
    for child in tree[1:]:
        child_words, child_spans = words_and_spans(child, start + len(words))
        words += child_words
        spans |= child_spans
    return words, spans | {(start, start + len(words))}


def escaped(word):
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def tagged(word):
    return f"({'CD' if word == '0' else 'SYM' if word == '*' else 'N'} {escaped(word)})"


def labelled(tree, leaf=tagged, suffix="", extra="", gap=" "):
    if isinstance(tree, str):
        return leaf(tree)
    children = gap.join(labelled(child, leaf, suffix, extra, gap) for child in tree[1:])
    return f"({tree[0]}{suffix} {extra}{children})"


def unlabelled(tree, space):
    if isinstance(tree, str):
        return escaped(tree)
    return f"({space}{' '.join(unlabelled(child, space) for child in tree[1:])}{space})"


def nested(tree):
    return tree if isinstance(tree, str) else [nested(child) for child in tree[1:]]


def with_bare_brackets(word):
    return f"(PU {word})" if word in "()" else f"(N {word})" if "(" in word else tagged(word)


FORMS = {
    "one line": labelled,
    "penn": lambda tree: f"( {labelled(tree, suffix='-SBJ=1', extra='(NP (-NONE- *T*-1)) ', gap=INDENT)} )\n",
    "childes": lambda tree: f"(ROOT {labelled(tree, extra='(NP (-NONE-ABAR-WH- *T*-1)) ')})",
    "chinese": lambda tree: f"<S ID=1>\n( {labelled(tree, gap=INDENT)} )\n</S>",
    "keyaki": lambda tree: f"( {labelled(tree, extra='(NP-SBJ *pro*) (CONJ *) ', gap=INDENT)}\n  (ID 1_own;JP))\n",
    "switchboard": lambda tree: f"( (CODE (SYM SpeakerA1) (. .) ))\n( {labelled(tree, extra='(-DFL- E_S) ')} )",
    "icepahc": lambda tree: labelled(tree, lambda word: f"(N {escaped(word)}-{escaped(word).lower()})", extra="(C 0) "),
    "turkish": lambda tree: labelled(tree, lambda word: f"(N {{english=a b}}{{turkish={braced(word)}}})"),
    "greynir": lambda tree: f"( (META (COMMENT ))\n  {labelled(tree, lambda word: f'(no {escaped(word)} (lemma x))')})",
    "sejong": lambda tree: labelled(tree, lambda word: f"(NP {escaped(word)}/NNG)", "_SBJ", gap="\n\t"),
    "spmrl": lambda tree: f"( {labelled(tree, lambda word: f'(NC##lem=x|g=f## {escaped(word)})')})",
    "empty leaves": lambda tree: labelled(tree, extra="(NN ) "),
    "bare brackets": lambda tree: labelled(tree, with_bare_brackets),
    "no tags": lambda tree: labelled(tree, escaped),
    "spaced": lambda tree: unlabelled(tree, " "),
    "tight": lambda tree: unlabelled(tree, ""),
    "json": lambda tree: json.dumps({"tree": nested(tree)}),
}
INDENT = "\n    "


def braced(word):
    return escaped(word).replace("{", "-LCB-")


def sample(seed):
    chance = random.Random(seed)
    return chance, [random_tree(chance, chance.randint(2, 9)) for _ in range(6)]


def read(text):
    trees = TreeFile.of_lines(text.rstrip().split("\n"), "the file").read().trees
    return [(tree.words, {(start, end) for start, end, _ in tree.nodes}) for tree in trees]


@pytest.mark.parametrize("write", FORMS.values(), ids=FORMS)
def test_random_trees_come_back_with_their_words_and_spans(write):
    for seed in range(40):
        _, trees = sample(seed)
        assert read("\n".join(map(write, trees))) == list(map(words_and_spans, trees)), seed


def test_nltk_reads_the_same_words_and_spans():
    def as_lists(node):
        return node[0] if node.height() == 2 else [node.label(), *map(as_lists, node)]

    for seed in range(40):
        lines = [labelled(tree) for tree in sample(seed)[1]]
        theirs = [words_and_spans(as_lists(nltk.Tree.fromstring(line))) for line in lines]
        assert [(list(map(escaped, words)), spans) for words, spans in read("\n".join(lines))] == theirs


def damage(chance, text):
    """Lose or add a bracket, cut the text short, or put a word after it."""
    place = chance.choice(
        [found.start() for found in re.finditer(r"[()]" if text[0] != "{" else r"[][]", text)][1:] or [0]
    )
    before = text[:place]
    after = text[place:]
    return chance.choice([before + after[1:], before + after[0] + after, before, text.rstrip() + " stray"])


# One more or one fewer bracket turns an empty leaf and a bare bracket into each other, so no reader could tell.
@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"empty leaves", "bare brackets"}))
def test_a_damaged_tree_is_read_rightly_or_its_line_is_named(form):
    refused = 0
    for seed in range(40):
        chance, trees = sample(seed)
        texts = list(map(FORMS[form], trees))
        row = chance.randrange(len(texts))
        first = sum(text.count("\n") + 1 for text in texts[:row]) + 1
        lines = range(first, first + texts[row].count("\n") + 1)
        texts[row] = damage(chance, texts[row])
        try:
            found = read("\n".join(texts))
        except InputError as error:
            assert int(re.match(r"the file, line (\d+): ", str(error))[1]) in lines, seed
            refused += 1
        else:
            assert found == list(map(words_and_spans, trees)), seed
    assert refused > 20


@pytest.mark.parametrize("leaf", ["( mill)", "(mill)"])
def test_a_word_that_lost_its_tag_is_not_dropped_in_silence(leaf):
    with pytest.raises(InputError, match="line 1"):
        read(f"(S (NP (DT the) {leaf}) (VP (VBZ grinds) (NP (NN rye))))")
