"""Word classes, and the ensemble's way with rare words and punctuation."""

from itertools import product

import numpy as np
import pytest
import torch

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.corpus import Split
from data_pipelines.sentences import UNKNOWN, Vocabulary
from data_pipelines.text.text_input import TextInput
from models.config import Inputs
from models.ensemble.config import EnsembleConfig
from models.nn.words import SpelledWords
from models.word_classes.clustering import cluster
from models.word_classes.hmm import WordClasses


def bigram_likelihood(stream, classes):
    states = np.append(classes, 0)[stream]
    pairs = np.unique(states[:-1] * 99 + states[1:], return_counts=True)[1]
    sizes = np.unique(states[1:], return_counts=True)[1]
    return pairs @ np.log(pairs) - 2 * sizes @ np.log(sizes)


@pytest.mark.slow
def test_after_clustering_no_single_move_predicts_the_text_better():
    rng = np.random.default_rng(0)
    stream = np.concatenate([[8], *([*rng.integers(0, 8, 5), 8] for _ in range(30))])
    classes, _ = cluster(stream, rng.integers(1, 4, 8), 3)
    for word, other in product(range(8), range(1, 4)):
        moved = classes.copy()
        moved[word] = other
        assert bigram_likelihood(stream, moved) <= bigram_likelihood(stream, classes) + 1e-9


def test_expected_counts_equal_an_enumeration_of_all_paths():
    torch.manual_seed(0)
    model = WordClasses(words=3, classes=2).double()
    model.transitions.copy_(torch.rand(3, 3).softmax(1))
    model.emissions[:, 1:] = torch.rand(3, 2).softmax(0)
    of_pairs = torch.zeros_like(model.transitions)
    of_words = torch.zeros_like(model.emissions)
    for words in ([2, 0, 2], [1]):
        paths = [(0, *path, 0) for path in product((1, 2), repeat=len(words))]
        weights = [
            model.transitions[path[:-1], path[1:]].prod() * model.emissions[words, path[1:-1]].prod() for path in paths
        ]
        for path, weight in zip(paths, weights, strict=True):
            for place, state in enumerate(path[1:]):
                of_pairs[path[place], state] += weight / sum(weights)
                if place < len(words):
                    of_words[words[place], state] += weight / sum(weights)
    real = torch.tensor([[True] * 3, [True, False, False]])
    torch.testing.assert_close(model.expected_counts(torch.tensor([[2, 0, 2], [1, 0, 0]]), real), (of_pairs, of_words))


def test_a_rare_word_is_read_as_its_capital_or_its_longest_known_ending():
    vocabulary = Vocabulary.of(["the walking talking walked"])
    words = SpelledWords(len(vocabulary), 10)
    words.count(vocabulary.encode(["the walking", "the talking", "the walked"]))
    the, walking, singing, jumped, rome, oslo, other = words.read(
        vocabulary.encode(["The walking singing jumped Rome Oslo xyz"])
    ).ids
    assert (walking, rome, other) == (singing, oslo, UNKNOWN)
    assert len({the, walking, jumped, rome, other}) == 5
    assert words.ids_of([the, walking]) == [vocabulary.ids["the"], UNKNOWN]


def test_votes_are_cut_into_segments_teacher_by_teacher():
    first, second = (SpanVotes.of([Brackets.from_spans([2, 5], [[], spans])]) for spans in ([(0, 2), (1, 4)], [(2, 5)]))
    votes = SpanVotes.mean([first, second]).select(np.array([1]))
    cut = [votes.of_teacher(place).regrouped(np.array([2, 3])).spans.spans() for place in (0, 1, 2)]
    assert cut == [[[(0, 2)], []], [[], [(0, 3)]], [[(0, 2)], []]]


def test_no_phrase_of_the_ensemble_straddles_punctuation():
    lines = [["a", "b", "c", ",", "d", "e", ";", "f", "g", "h"]]
    text = TextInput(Vocabulary.of(map(" ".join, lines)), tokens="segments")
    sentences = text.read(text.encode(lines))
    for seed in range(5):
        torch.manual_seed(seed)
        model = EnsembleConfig(nonterminals=4, preterminals=4, rank=4, symbol_size=4, word_classes=False).build(
            Inputs(len(text.vocabulary), 0)
        )
        model.start(Split(sentences), {})
        assert {(0, 3), (3, 5), (5, 8)} <= set(model.parse(sentences).spans()[0])
        assert model.marginals(sentences)[0][0, 7] == pytest.approx(1)
