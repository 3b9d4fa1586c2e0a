"""The two baselines that a learned parser has to beat."""

import math

import numpy as np
import pytest

from models.baselines.edge import span_scores
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.baselines import baseline_parses
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from tests.support import shared


def test_the_edge_parsers_scores_follow_its_definition():
    words = 6
    start, end = np.random.RandomState(0).rand(2, words)
    close = [end[k] * (1 - (end[k + 1] if k + 1 < words else 0)) for k in range(words)]
    found = span_scores(start[None], end[None])[0]
    for i in range(words):
        for j in range(i + 2, words + 1):
            chunk = (start[i] if i else 1) * math.prod(1 - close[k] for k in range(i, j - 1))
            rest = close[i - 1] if i and j == words else 0
            assert found[i, j - 1] == pytest.approx(
                close[j - 1] * (chunk + rest) + 0.05 * (j == words) + j / words / 1e3
            )


@pytest.mark.slow
def test_their_figures_on_real_captions(tmp_path):
    sweep = load_sweep(load_spec(["grid=baselines", f"data={shared('data/coco')}", f"out={tmp_path}"]), dry_run=True)
    parses = dict(baseline_parses(sweep, "language"))
    gold = sweep.source.gold["test"]
    kept = Scorer(gold, "vgnsl")
    dropped = Scorer(gold, "pcfg", punctuation="drop")
    assert kept.corpus_f1(parses["right_branching_punctuation"]) == pytest.approx(53.9, abs=0.05)
    assert dropped.corpus_f1(parses["right_branching"]) == pytest.approx(50.8, abs=0.05)
    assert dropped.corpus_f1(parses["edge"]) == pytest.approx(66.8, abs=0.05)
