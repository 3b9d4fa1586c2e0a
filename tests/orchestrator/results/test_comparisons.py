"""Consensus, marks, controls, imported trees and `compare`, on one small sweep that is trained without Ray."""

import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mlflow import MlflowClient

import treesweep
from data_pipelines.batching import batch_of
from data_pipelines.corpus import Split
from data_pipelines.formats.bracketed import read_trees
from data_pipelines.trees import brackets_of
from models.config import Inputs
from models.onlstm.config import ONLSTMConfig
from models.pcfg.config import PCFGConfig
from orchestrator.backends.mlflow.mirror import Mirror
from orchestrator.evaluation.scores import Scorer
from orchestrator.reports.formats import as_text
from orchestrator.results.snapshot import load_snapshot
from orchestrator.store.layout import DEV_LIKELIHOOD
from tests.models.vgnsl_support import sentences_of
from tests.support import set_line, write_data
from tests.sweep_support import reported, train_here

pytestmark = pytest.mark.slow

GRID = """\
seeds: 3
epochs: 3
configs:
  - {name: tags, model: vgnsl, dim: 1, embedding_size: 16, setting: hi, train.learning_rate: 0.02}
  - {name: wide, model: vgnsl, dim: 2, embedding_size: 16}
  - {name: grammar, model: pcfg, latent_size: 0, symbol_size: 8, nonterminals: 4, preterminals: 6,
     train: {batch_size: 64, learning_rate: 0.05}}
  - {model: baseline, shape: left_branching}
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    root = tmp_path_factory.mktemp("review")
    data = write_data(root / "data")
    (root / "small.yaml").write_text(GRID)
    for number in (1, 2, 10):
        shutil.copy(data / "test_trees.txt", root / f"run{number}.txt")
    (root / "run10.txt").write_text(
        "".join(f"( {line} )\n" for line in (data / "test_caps.txt").read_text().splitlines())
    )
    arguments = [f"grid={root}/small.yaml", f"data={data}", f"out={root}/runs", "images=real,shuffled"]
    trees = [f"trees=theirs={root}/run1.txt,{root}/run*.txt", f"trees={data}/test_trees.txt"]
    workload = train_here(*arguments, *trees, "consensus.of=*")
    tables, folder = reported(workload)
    rows = {row["config"]: row for row in csv.DictReader((folder / "results.csv").read_text().splitlines())}
    return SimpleNamespace(
        root=root, data=data, arguments=arguments, workload=workload, folder=folder, rows=rows, tables=tables
    )


@pytest.fixture
def evaluate(sweep, cli):
    return lambda name: json.loads(cli("evaluate", sweep.data / "test_trees.txt", sweep.folder / name, "--json").out)


def parses(sweep, *names):
    return [
        brackets_of(read_trees(sweep.folder / f"trees/{name}/seed{n}.test.txt")) for name in names for n in (1, 2, 3)
    ]


def test_the_consensus_column_and_row_are_of_the_selected_trees(sweep, evaluate):
    def written(name):
        return brackets_of(read_trees(sweep.folder / f"consensus/{name}.test.txt"))

    consensus = load_snapshot(sweep.folder).consensus
    assert written("tags") == consensus(parses(sweep, "tags"), "test")
    assert written("consensus") == consensus(parses(sweep, "tags", "wide", "grammar"), "test", [1] * 6 + [2] * 3)
    for name, column in (("tags", "consensus_f1"), ("consensus", "f1")):
        assert float(sweep.rows[name][column]) == round(evaluate(f"consensus/{name}.test.txt")["corpus_f1"], 4)
    means = [float(sweep.rows[name]["f1"]) for name in ("tags", "wide", "grammar", "grammar")]
    assert float(sweep.rows["consensus"]["members_f1"]) == pytest.approx(np.mean(means), abs=1e-3)
    assert json.loads((sweep.folder / "sweep.json").read_text())["consensus"] == ["tags", "wide", "grammar"]


@pytest.mark.parametrize("name", ["tags", "consensus"])
def test_parse_gives_the_consensus_that_was_scored(sweep, cli, name):
    printed = cli("parse", sweep.folder, name, sweep.data / "test_caps.txt", "--tokenized", "--ensemble")
    assert printed.out == (sweep.folder / f"consensus/{name}.test.txt").read_text()


def test_the_other_ways_to_select(sweep):
    workload = sweep.workload
    scorers = {split: Scorer(gold, "vgnsl") for split, gold in workload.source.gold.items()}
    for name in ("tags", "grammar"):
        row = sweep.rows[name]
        folders = [workload.store.trial(trial.id) for trial in workload.plan[name]]
        rules = {
            "last_epoch_f1": lambda folder, epoch: epoch,
            "oracle_f1": lambda folder, epoch: scorers["dev"].score(folder.trees(epoch, "dev")).corpus_f1,
        }
        if name == "grammar":
            rules["likelihood_f1"] = lambda folder, epoch: folder.metrics(epoch)[DEV_LIKELIHOOD]
        for column, merit in rules.items():
            epochs = [1 + int(np.argmax([merit(folder, epoch) for epoch in (1, 2, 3)])) for folder in folders]
            found = [
                scorers["test"].score(seed.trees(n, "test")).corpus_f1 for seed, n in zip(folders, epochs, strict=True)
            ]
            assert float(row[column]) == pytest.approx(np.mean(found), abs=1e-3)
        assert float(row["oracle_gap"]) == pytest.approx(float(row["oracle_f1"]) - float(row["f1"]), abs=1e-3)
    assert sweep.rows["tags"]["likelihood_f1"] == sweep.rows["left_branching"]["oracle_f1"] == ""
    assert [row[0] for row in sweep.tables[-1].rows] == ["tags", "tags_shuffled", "wide", "wide_shuffled", "grammar"]


@pytest.mark.parametrize(
    "config",
    [PCFGConfig(latent_size=0, symbol_size=8), ONLSTMConfig(word_size=10, lstm_size=10)],
    ids=lambda config: config.name,
)
def test_a_likelihood_is_the_training_loss_summed(config):
    torch.manual_seed(0)
    split = Split(sentences_of([[4, 5, 6], [7, 8], [9, 4, 4, 5]]))
    model = config.build(Inputs(10, 0)).eval()
    model.start(split, {})
    loss = model.loss(batch_of(split, np.arange(3), torch.device("cpu")))["loss"].item()
    predictions = 3 if config.name == "neural_pcfg" else 9 + 3
    assert model.log_likelihood(split.sentences) == pytest.approx(-loss * predictions, rel=1e-4)


def test_imported_trees_are_rows_and_only_the_best_are_marked(sweep, evaluate):
    flat = evaluate("trees/theirs/seed3.test.txt")["corpus_f1"]
    assert (sweep.rows["theirs"]["seeds"], sweep.rows["theirs"]["flags"]) == ("3", "imported")
    assert float(sweep.rows["theirs"]["f1"]) == pytest.approx((200 + flat) / 3, abs=1e-3)
    assert float(sweep.rows["test_trees"]["f1"]) == float(sweep.rows["test_trees"]["np"]) == 100
    marks = {name: row["may_be_best"] for name, row in sweep.rows.items()}
    assert [marks[name] for name in ("test_trees", "theirs", "left_branching", "consensus")] == ["1", "1", "0", ""]
    assert marks["tags_shuffled"] == ""
    assert [row[0] for row in sweep.tables[0].rows if row[-1] == "*"] == [name for name in marks if marks[name] == "1"]
    assert "theirs: trees from another program (run1.txt and 2 more)" in as_text(sweep.tables[0])


def test_the_report_is_made_again_without_the_files(sweep, cli, tmp_path):
    folder = shutil.copytree(sweep.root / "runs", tmp_path / "moved") / "sweeps/small"
    before = {path: path.read_text() for path in folder.rglob("*") if path.suffix in (".txt", ".csv", ".md")}
    for path in before:
        path.unlink()
    cli("report", folder)
    assert {path: path.read_text() for path in before} == before


def test_compare_agrees_with_the_table_and_with_the_controls(sweep, cli):
    found = json.loads(cli("compare", sweep.folder, "TAGS", "tags_shuffled", "--json").out)
    control = next(csv.DictReader((sweep.folder / "controls.csv").read_text().splitlines()))
    assert (control["config"], control["control"], found["paired"]) == ("tags", "shuffled", True)
    assert found["difference"] != 0
    for key in ("difference", "low", "high"):
        assert found[key] == pytest.approx(float(control[key]), abs=1e-3)
    assert found["a"] == pytest.approx(float(sweep.rows["tags"]["f1"]), abs=1e-3)
    assert found["by_label"]["NP"]["b"] == pytest.approx(float(sweep.rows["tags_shuffled"]["np"]), abs=1e-3)
    assert sum(band["sentences"] for band in found["by_length"].values()) == found["sentences"] == 40
    assert not json.loads(cli("compare", sweep.folder, "tags", "wide", "--json").out)["paired"]


def test_rows_without_trials_are_in_mlflow_once_and_do_not_parse(sweep, cli):
    assert "another program's trees" in cli("parse", sweep.folder, "theirs", expect=2).err
    workload = replace(sweep.workload, plan={})
    for _ in range(2):
        mirror = Mirror(workload)
        mirror.finish(sweep.folder)
    runs = MlflowClient(mirror.uri).search_runs([mirror.experiment_id])
    assert sorted(run.info.run_name for run in runs) == ["consensus", "test_trees", "theirs"]
    assert all(run.data.metrics["f1"] == float(sweep.rows[run.info.run_name]["f1"]) for run in runs)


def test_compare_says_it_in_words(sweep, cli):
    assert "wide is better" in cli("compare", sweep.folder, "grammar", "wide").out
    assert "cannot be told apart" in str(treesweep.load(sweep.folder).compare("tags", "wide"))
    assert "leaves out what other seeds of consensus" in cli("compare", sweep.folder, "consensus", "tags").out
    assert "Did you mean 'tags'" in cli("compare", sweep.folder, "tag", "wide", expect=2).err
    assert "named twice" in cli("compare", sweep.folder, "tags", "Tags", expect=2).err
    assert "no such trees" in cli("compare", sweep.folder, "tags", "wide", "--modality", "vision", expect=2).err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("trees=absent.txt", "no such file"),
        ("trees=*.txt", "several files need a name"),
        ("trees=tags=good.txt", "another row is named 'tags'"),
        ("trees=a/b=good.txt", "a name becomes a folder"),
        ("trees=short.txt", "short.txt has 1 trees, but there are 40"),
        ("trees=other.txt", "other.txt, line 7: its words are 'other words'"),
        ("consensus.of=tgas", "Did you mean 'tags'"),
        ("consensus.within=3", "needs rows"),
    ],
)
def test_faulty_trees_and_voters_are_refused_before_training(sweep, cli, tmp_path, setting, message):
    for name in ("good.txt", "other.txt"):
        shutil.copy(sweep.data / "test_trees.txt", tmp_path / name)
    set_line(tmp_path / "other.txt", 7, "(NP (X other) (X words))")
    (tmp_path / "short.txt").write_text("( a b )\n")
    assert message in cli("sweep", *sweep.arguments, setting, expect=2).err
