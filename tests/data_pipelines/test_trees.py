import codecs

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import parse_tree, read_trees
from data_pipelines.trees import Tree, brackets_of, format_tree, format_trees
from tests.support import random_brackets

WORDS = ["A", "cat", "sleeps"]


def read(tmp_path, content):
    path = tmp_path / "trees.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_trees(path)


@pytest.mark.parametrize(
    "line",
    [
        "(S (NP (DT A) (NN cat)) (VP (VBZ sleeps)))",
        "( (S (NP-SBJ (DT A) (NN cat)) (VP (VBZ sleeps) (NP (-NONE- *T*)))) )",
        "(s (np (dt A) (nn cat)) (vp (vbz sleeps)))",
        "(S (NP A cat) sleeps)",
    ],
)
def test_labelled_forms(tmp_path, line):
    trees = read(tmp_path, line)
    assert trees[0].words == WORDS
    assert brackets_of(trees).spans() == [[(0, 2), (0, 3)]]
    assert brackets_of(trees, label="NP").spans() == [[(0, 2)]]


@pytest.mark.parametrize(
    ("line", "span"),
    [
        ("( ( A cat ) sleeps )", (0, 2)),
        ("( ( ( A ) ( cat ) ) ( sleeps ) )", (0, 2)),
        ("(\t( A  cat ) sleeps ) ", (0, 2)),
        ("(A (cat sleeps))", (1, 3)),
        ("((A cat) sleeps)", (0, 2)),
        ("((A cat) (sleeps))", (0, 2)),
    ],
)
def test_unlabelled_forms(tmp_path, line, span):
    assert read(tmp_path, line) == [Tree(WORDS, [(*span, ""), (0, 3, "")])]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: (text + "\n \n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    text = "(S (NP A café) opens)\n(NP Two\u2028dogs)\n"
    assert read(tmp_path, save(text)) == read(tmp_path, text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("( ( a b ) c", "unbalanced"),
        (") a b (", "unbalanced"),
        ("( a b ) ( c d )", "not one tree"),
        ("a cat sleeps", "not one tree"),
        ("", "blank"),
        ("( )", "no words"),
        ("( " * 50_000 + "a" + " )" * 50_000, "limit"),
    ],
    ids=lambda value: value[:16],
)
def test_faults_name_the_line(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"trees\.txt, line 2: .*{message}"):
        read(tmp_path, f"( a b )\n{line}\n( a b )\n")


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        read(tmp_path, "( a b )\n( a café )".encode("latin-1"))


@given(
    st.lists(st.sampled_from(["(", ")", ":)", "f(x)", "cat", "NP", "*"]), min_size=1, max_size=9), st.integers(0, 99)
)
def test_brackets_in_the_text_survive_writing_and_reading(words, seed):
    brackets = random_brackets([len(words)], seed)
    tree = parse_tree(format_trees([" ".join(words)], brackets)[0], labelled=False)
    assert (tree.words, brackets_of([tree])) == (words, brackets)


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=8), min_size=1, max_size=4), st.integers(0, 99))
def test_deleting_words_shrinks_spans(keep, seed):
    brackets = random_brackets([len(flags) for flags in keep], seed)
    expected = [
        [(sum(flags[:start]), sum(flags[:end])) for start, end in spans]
        for flags, spans in zip(keep, brackets.spans(), strict=True)
    ]
    assert brackets.of_words(np.concatenate(keep)) == Brackets.from_spans(list(map(sum, keep)), expected)


def test_many_trees_are_written_as_each_would_be():
    captions = ["one", "", "a (red)  cat's hat", "Zoë\u2028x", "a b c d e f g"]
    brackets = Brackets.from_spans([1, 0, 4, 2, 7], [[], [], [(0, 4), (0, 2)], [(0, 2)], [(0, 7), (4, 7), (5, 7)]])
    each = [format_tree(text.split(), spans) for text, spans in zip(captions, brackets.spans(), strict=True)]
    assert format_trees(captions, brackets) == each
    assert format_trees([], Brackets.from_spans([], [])) == []
