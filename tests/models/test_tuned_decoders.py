"""Each compiled decoder gives what its plain form gives."""

import numpy as np
import pytest
import torch

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences
from models.structs.derivations import viterbi
from models.structs.mbr import best_brackets, best_trees, best_trees_and_leads, exact_brackets
from models.structs.mbr_tuned import decode
from models.structs.potentials import Potentials


@pytest.mark.parametrize("levels", [2, 10**6])
@pytest.mark.parametrize("items", [2, 3, 11])
def test_mbr_finds_the_same_trees_and_leads_also_among_ties(items, levels):
    scores = np.random.default_rng(1).integers(-levels, levels, (30, items, items)) / levels
    spans = np.empty((30, items - 1, 2), np.int64)
    leads = np.empty(30)
    decode(scores, 2**28, spans, leads)
    trees = [list(map(tuple, tree)) for tree in spans.tolist()]
    assert list(zip(trees, leads.tolist(), strict=True)) == best_trees_and_leads(scores, np.full(30, items))


def test_a_close_call_in_single_precision_is_decided_in_double():
    chance = np.random.default_rng(1)
    lengths = np.full(200, 5)
    exact = chance.random((200, 5, 5))
    exact[::2] *= 1e-6
    rough = exact + 1e-6 * chance.random(exact.shape)
    asked = {}

    def scores_of(sentences, dtype):
        asked[dtype] = len(sentences)
        return lambda rows: (exact if dtype == torch.float64 else rough)[sentences.padded(rows)[:, 0]]

    sentences = Sentences(np.arange(200, dtype=np.int32).repeat(5), lengths)
    expected = Brackets.from_spans(lengths, best_trees(exact, lengths))
    assert exact_brackets(sentences, scores_of, cells=500, on_cpu=True) == expected
    assert 100 <= asked[torch.float64] < 110
    assert best_brackets(lengths, lambda rows: rough[rows]) != expected


@pytest.mark.parametrize("grammars", [1, 6])
@pytest.mark.parametrize("sharpness", [0, 1, 30])
def test_viterbi_finds_the_same_derivations(grammars, sharpness):
    torch.manual_seed(1)
    rules = (sharpness * torch.randn(grammars, 3, 7 * 7)).log_softmax(2).unflatten(2, (7, 7))
    rules[:, :, 0, 1] = -torch.inf
    words = (sharpness * torch.randn(6, 9, 4)).log_softmax(2)
    potentials = Potentials(torch.randn(grammars, 3).log_softmax(1), rules, words, torch.tensor([9, 1, 2, 3, 4, 7]))
    assert viterbi(potentials) == viterbi(potentials, plain=True)
