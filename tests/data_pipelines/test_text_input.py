import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.sentences import Vocabulary
from data_pipelines.text.direction import find_direction
from data_pipelines.text.text_input import TextInput
from tests.support import random_brackets

VOCABULARY = Vocabulary.of(["a dog sleeps 3 , ."])
SENTENCES = st.lists(
    st.lists(st.sampled_from(["a", "dog", "zebra", "12", ",", "."]), min_size=1, max_size=8), min_size=1
)


@given(SENTENCES, st.sampled_from(["all", "words"]), st.sampled_from(["right", "left"]))
def test_reading_undoes_restoring(lines, tokens, direction):
    text = TextInput(VOCABULARY, tokens=tokens, direction=direction)
    sentences = text.encode(lines)
    trees = random_brackets(text.read(sentences).lengths.tolist(), 0)
    restored = text.restore(trees, sentences)
    assert restored.counts().tolist() == [len(line) - 1 for line in lines]
    assert text.read_trees(restored, sentences) == trees
    assert text.read_votes(SpanVotes.of([restored]), sentences).spans == trees
    assert TextInput.of_record(text.record(), VOCABULARY) == text


def test_a_model_that_reads_words_backwards():
    text = TextInput(VOCABULARY, tokens="words", direction="left")
    sentences = text.encode([["A", "dog", ",", "12", "zebras", "."]])
    assert [VOCABULARY.words[word] for word in text.read(sentences).ids] == ["<unk>", "3", "dog", "a"]
    right_branching = Brackets.from_spans([4], [[(0, 4), (1, 4), (2, 4)]])
    assert text.restore(right_branching, sentences).spans() == [[(0, 2), (0, 4), (0, 5), (0, 6), (2, 4)]]
    nodes = [(0, 4, "S"), (2, 4, "NP"), (0, 1, "T")]
    assert text.restore_nodes([nodes], sentences) == [[(0, 6, "S"), (0, 2, "NP"), (4, 5, "T")]]
    assert text.as_written([VOCABULARY.ids["dog"], VOCABULARY.ids["a"]], [(0, 1, "N")]) == (["a", "dog"], [(1, 2, "N")])


def test_votes_on_spans_that_become_one_keep_the_larger():
    votes = SpanVotes.from_arrays([4], [0, 0, 0], [0, 0, 2], [2, 3, 4], [0.25, 0.5, 1])
    assert votes.of_words(np.array([True, True, False, True])).chart()[0].tolist() == [[0, 0.5, 0], [0] * 3, [0] * 3]


@pytest.mark.parametrize(("step", "direction"), [(1, "right"), (-1, "left")])
def test_a_language_branches_away_from_the_end_with_few_words(step, direction):
    lines = [" ".join([*["the", noun][::step], "."]) for noun in ("dog", "cat", "otter")]
    assert find_direction(lines) == direction


@pytest.mark.parametrize(("direction", "lengths"), [("right", [2, 3]), ("left", [3, 2])])
def test_only_a_row_that_reads_segments_learns_where_punctuation_stood(direction, lengths):
    line = [["``", "a", "dog", ",", "a", "well", "-", "fed", "."]]
    for tokens, expected in (("segments", lengths), ("words", [5])):
        text = TextInput(VOCABULARY, tokens=tokens, direction=direction)
        assert text.read(text.encode(line)).of_segments().lengths.tolist() == expected


def test_a_full_width_sign_is_read_as_the_plain_one_is():
    lengths = []
    for sign in ("%", "\uff05"):
        text = TextInput(Vocabulary.of([f"5 {sign} more"]), tokens="segments")
        lengths.append(text.read(text.encode([["5", sign, "more", "."]])).of_segments().lengths.tolist())
    assert lengths == [[3], [3]]
