"""`treesweep prepare` replaces only its own files, and a folder takes gold that is added later."""

import csv

import pytest

from data_pipelines.sources.layouts import read_source
from tests.sweep_support import training_in_process

LINES = ["old mills grind rye", "moths eat warm wool", "the wind turns sails", "mice like the flour"]
TREES = ["( (S (NP (X {}) (Y {}))\n  (VP (Z {}) (NP (-NONE- *)) (Y {}))) )\n".format(*line.split()) for line in LINES]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def prepare(cli, tmp_path):
    def run(kind, *options, lines=None, expect=0):
        for split in ("train", "dev", "test"):
            (tmp_path / split).write_text("\n".join(lines or (LINES if kind == "text" else TREES)))
        files = ["--train=train", "--dev=dev", "--test=test", "--tokeniser=whitespace"]
        return cli("prepare", kind, "out", *files, *options, expect=expect)

    return run


@pytest.mark.parametrize("name", ["cache/.DS_Store", "cache/tokens-of-mine", "manifest.json"])
def test_a_folder_of_the_users_is_refused(prepare, tmp_path, name):
    (tmp_path / "out/cache").mkdir(parents=True)
    (tmp_path / "out" / name).write_text('{"prepared": "by me"}')
    before = contents(tmp_path / "out")
    assert "Name a new folder" in prepare("text", expect=2).err
    assert contents(tmp_path / "out") == before


def test_a_set_from_other_sources_is_replaced_only_on_request(prepare, tmp_path):
    prepare("treebank")
    corrected = "( old ( mills ( grind rye ) ) )\n"
    (tmp_path / "out/test_trees.txt").write_text(corrected)
    before = contents(tmp_path / "out")
    assert "--replace" in prepare("text", lines=LINES[1:], expect=2).err
    assert contents(tmp_path / "out") == before
    assert "kept as test_trees.kept.txt" in prepare("text", "--replace", lines=LINES[1:]).err
    assert (tmp_path / "out/test_trees.kept.txt").read_text() == corrected
    assert read_source(tmp_path / "out").gold == {}


def test_the_same_command_changes_nothing_and_corrected_gold_stays_in_use(prepare, tmp_path):
    prepare("treebank")
    before = contents(tmp_path / "out")
    assert "warning" not in prepare("treebank").err
    assert contents(tmp_path / "out") == before
    gold = tmp_path / "out/test_trees.txt"
    gold.write_text(gold.read_text().replace("(VP", "(ADJP", 1))
    (tmp_path / "out/problems.txt").write_text("my notes")
    assert "stays as the gold" in prepare("treebank", "--min-count=1").err
    assert (2, 4, "ADJP") in read_source(tmp_path / "out").gold["test"].trees[0].nodes
    assert (tmp_path / "out/problems.kept.txt").read_text() == "my notes"


def test_added_gold_of_other_sentences_is_an_error(prepare, cli, tmp_path):
    prepare("text")
    (tmp_path / "out/test_trees.txt").write_text("".join(TREES[::-1]))
    assert "not of the same sentences" in cli("sweep", "grid=baselines", "data=out", "--dry-run", expect=2).err


@pytest.mark.slow
def test_gold_that_is_added_later_is_scored_with_no_training(prepare, cli, tmp_path):
    def f1():
        with training_in_process():
            cli("sweep", "grid=baselines", "only=balanced", "seeds=1", "data=out")
        (row,) = csv.DictReader((tmp_path / "runs/sweeps/baselines/results.csv").read_text().splitlines())
        return row["f1"]

    def trials():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "runs/trials").rglob("*.safetensors")}

    prepare("text")
    assert f1() == ""
    trained = trials()
    (tmp_path / "out/test_trees.txt").write_text("".join(TREES))
    assert float(f1()) == 100
    assert trained
    assert trials() == trained
