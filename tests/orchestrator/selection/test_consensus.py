from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences
from models.structs import consensus as voting
from models.structs.consensus import equal_shares
from orchestrator.selection.agreement import collapse, ignores_words
from orchestrator.selection.consensus import choose_voters
from orchestrator.spec.load import load_spec
from tests.support import random_brackets


def sentences_of(lengths):
    return Sentences(np.random.default_rng(0).integers(4, 99, sum(lengths), dtype=np.int32), np.array(lengths))


def consensus(members, weights=None):
    return voting.consensus(members, sentences_of(members[0].lengths), weights)


@pytest.mark.parametrize("length", [3, 4, 9])
def test_ties_favour_no_direction_and_ignore_the_other_sentences(length):
    lengths = [length] * 1000
    right = Brackets.from_spans(lengths, [[(start, length) for start in range(length - 1)]] * 1000)
    left = right.mirrored()
    voted = consensus([left, right])
    to_the_right, to_the_left = (len(voted.shared_with(member).without_roots().keys) for member in (right, left))
    assert to_the_right / (to_the_right + to_the_left) == pytest.approx(0.5, abs=0.05)
    last = np.arange(1000) >= 990
    members = [left.of_sentences(last), right.of_sentences(last)]
    assert voting.consensus(members, sentences_of(lengths).select(np.flatnonzero(last))) == voted.of_sentences(last)


@cache
def all_trees(start, end):
    if end - start == 1:
        return [frozenset()]
    halves = (
        (left, right) for k in range(start + 1, end) for left in all_trees(start, k) for right in all_trees(k, end)
    )
    return [left | right | {(start, end)} for left, right in halves]


@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.lists(st.integers(1, 9), min_size=1, max_size=6))
def test_no_binary_tree_has_more_votes(lengths, weights):
    members = [random_brackets(lengths, seed) for seed in range(len(weights))]
    for row, tree in enumerate(consensus(members, weights).spans()):

        def votes(tree, row=row):
            return sum(
                w * len(set(tree) & set(member.spans()[row])) for w, member in zip(weights, members, strict=True)
            )

        assert frozenset(tree) in all_trees(0, lengths[row])
        assert votes(tree) == max(map(votes, all_trees(0, lengths[row])))


def test_it_can_be_a_tree_that_no_member_gave_and_members_need_not_be_binary():
    members = [Brackets.from_spans([4], [spans]) for spans in ([(0, 2)], [(2, 4)])]
    assert consensus(members).spans() == [[(0, 2), (0, 4), (2, 4)]]


def test_many_long_sentences_keep_their_order():
    parse = random_brackets([250] * 18 + [3, 1], 0)
    assert consensus([parse, parse]) == parse
    with pytest.raises(ValueError, match="same sentences"):
        consensus([parse, random_brackets([3], 0)])


def test_each_family_has_the_same_say():
    assert equal_shares(["a", "b", "a"]) == [0.5, 1, 0.5]


def test_a_shape_that_follows_from_the_length_is_a_collapse():
    lengths = [6, 7, 8] * 20
    shapes = dict(zip((6, 7, 8), random_brackets([6, 7, 8], 0).spans(), strict=True))
    assert ignores_words([Brackets.from_spans(lengths, map(shapes.get, lengths))])
    assert not ignores_words([random_brackets(lengths, 0)])
    assert not ignores_words([random_brackets([6, 7, 8], 0)])  # no two are of one length, so nothing shows it


@pytest.mark.parametrize(
    ("settings", "voters"),
    [
        (["consensus.of=*"], ["steady", "loose", "grammar"]),
        (["consensus.of=*", "consensus.within=5"], ["steady", "grammar"]),
        (["consensus.of=s*,LOOSE,random", "consensus.within=5"], ["steady", "loose", "random"]),
    ],
)
def test_who_votes(tmp_path, settings, voters):
    grid = tmp_path / "grid.yaml"
    grid.write_text(
        "model: vgnsl\nconfigs:\n"
        "- {name: steady, dim: 1}\n- {name: loose, dim: 2}\n- {name: stuck, dim: 3}\n- {name: blind, dim: 4}\n"
        "- {name: shuffled, train.images: shuffled}\n- {name: grammar, model: pcfg}\n"
        "- {model: baseline, shape: random}\n"
    )
    spec = load_spec([f"grid={grid}", *settings])
    lengths = np.full(30, 9)
    one = random_brackets(lengths, 1)
    other = random_brackets(lengths, 2)
    left = Brackets.from_spans(lengths, [[(0, end) for end in range(2, 10)]] * 30)
    trees = {"loose": [one, other], "grammar": [one, other], "stuck": [left, left]}
    trees["blind"] = [Brackets.from_spans(lengths, one.spans()[:1] * 30)] * 2
    dev = {row: trees.get(row.name, [one, one]) for row in spec.configurations}
    assert [row.name for row in choose_voters(dev, spec.settings, lambda _, parses: collapse(parses))] == voters
