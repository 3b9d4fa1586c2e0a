"""The mark of a row that may be the best, and the baseline's line."""

import numpy as np
import pytest

from orchestrator.evaluation.bootstrap import Resampler, Tally, best_marks, difference
from tests.support import write_data
from tests.sweep_support import reported, train_here


def marks(**rows):
    """Mark rows that are given by their seeds' F1. Their seeds are paired, as those of two baselines may be."""
    rng = np.random.RandomState(0)
    resample = Resampler(200)
    totals = np.full((2, 200), 2000)
    ease = rng.uniform(0.9, 1.1, 200)
    sides = {name: resample(Tally(np.outer(f1, 10 * ease).round(), totals)) for name, f1 in rows.items()}
    return best_marks(sides, lambda first, second: difference(sides[first], sides[second], paired=True))


def test_two_seeds_give_no_mark_to_a_row_that_is_far_behind():
    found = marks(top=(12, 15), poor=(0.1, 0.2), overlapping=(11, 14.5), erratic=(1, 14))
    assert found == {"top": 1, "overlapping": 1, "erratic": 1}


@pytest.fixture
def table_of(tmp_path, monkeypatch):
    """Return the lines of a table of baselines, by their first cell, and its folder."""
    monkeypatch.setattr("orchestrator.reports.plots.plot.Plot._saved", lambda *_: b"")  # drawing takes most of the time
    data = write_data(tmp_path / "data", train=64)

    def table(shapes, *arguments):
        only = f"only={shapes}"
        tables, folder = reported(
            train_here(
                "grid=baselines", "seeds=2", "epochs=1", only, f"data={data}", f"out={tmp_path}/runs", *arguments
            )
        )
        return {row[0]: dict(zip(tables[0].header, row, strict=True)) for row in tables[0].rows}, folder

    return table


@pytest.mark.slow
def test_no_row_under_the_baseline_is_marked(table_of):
    lines, folder = table_of("left_branching,random")
    assert [line["best"] for line in lines.values()] == ["", "", ""]
    assert list(lines)[-1] == "(baseline: edge)"
    assert "& *" not in (folder / "results.tex").read_text()


@pytest.mark.slow
def test_a_baseline_that_is_a_row_shows_once(table_of):
    lines, _ = table_of("left_branching,edge")
    assert {name: line["best"] for name, line in lines.items()} == {"left_branching": "", "edge (baseline)": "*"}


@pytest.mark.slow
def test_a_row_that_reads_only_words_does_not_lose_to_its_own_name(table_of, tmp_path):
    tree = "(S (S (NP (X a) (X dog)) (NP (X a) (X cat))) (S (NP (X a) (X ball)) (X .)))"
    (tmp_path / "data/test_caps.txt").write_text("a dog a cat a ball .\n" * 40)
    (tmp_path / "data/test_trees.txt").write_text(f"{tree}\n" * 40)
    lines, _ = table_of("balanced", "protocol=field")
    figures = {name: line["corpus F1"] for name, line in lines.items()}
    assert figures == {"balanced": "25.0 ± 0.0", "(baseline: balanced over all tokens)": "100.0"}
