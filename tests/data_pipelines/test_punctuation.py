"""Taking punctuation out of sentences, and putting it back into their trees."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.sentences import Vocabulary
from data_pipelines.text.punctuation import is_word, only_words, with_punctuation
from models.checks import check_trees
from tests.support import random_brackets

VOCABULARY = Vocabulary(["<pad>", "<start>", "<end>", "<unk>", "a", "dog", "runs", ".", ",", "2", "10", "&"])


def read(text):
    return only_words(VOCABULARY.encode([text])).ids.tolist()


def test_punctuation_goes_whether_or_not_the_vocabulary_has_it():
    assert read("« a , dog … runs -LRB- ! » .") == read("a dog runs")
    assert len(read("a & dog")) == 3


def test_all_numbers_are_one_word_that_is_not_the_unknown_one():
    assert len({*read("2 10 3.5 1,000 12:30")}) == 1
    assert read("2") != read("zebra")


@pytest.mark.parametrize(
    ("text", "of_words", "of_tokens"),
    [
        ("a dog runs .", [(0, 2), (0, 3)], [(0, 2), (0, 3), (0, 4)]),
        ("a dog , a dog", [(0, 2), (2, 4), (0, 4)], [(0, 2), (3, 5), (2, 5), (0, 5)]),
        (". .", [], [(0, 2)]),
    ],
)
def test_where_punctuation_is_attached(text, of_words, of_tokens):
    sentences = VOCABULARY.encode([text])
    trees = Brackets.from_spans(only_words(sentences).lengths, [of_words])
    assert with_punctuation(trees, sentences) == Brackets.from_spans(sentences.lengths, [of_tokens])


@given(st.lists(st.lists(st.sampled_from(["a", "dog", ".", ","]), min_size=1, max_size=8), min_size=1, max_size=4))
def test_a_binary_tree_stays_binary_and_keeps_its_phrases(lines):
    sentences = VOCABULARY.encode([" ".join(line) for line in lines])
    trees = random_brackets(only_words(sentences).lengths.tolist(), 0)
    restored = with_punctuation(trees, sentences)
    check_trees(restored, sentences.lengths)
    assert restored.of_words(is_word(sentences)) == trees


def test_votes_are_the_share_of_teachers_with_each_span():
    left, right = (Brackets.from_spans([2, 3], [[(0, 2)], [(0, 3), span]]) for span in [(0, 2), (1, 3)])
    chart = SpanVotes.of([left, left, left, right]).select([1, 0]).chart()
    assert chart.tolist() == [[[0, 0.75, 1], [0, 0, 0.25], [0, 0, 0]], [[0, 1, 0], [0, 0, 0], [0, 0, 0]]]
