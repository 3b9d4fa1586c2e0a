"""The field's protocol, the rules of selection, and the baseline under every table."""

import csv
import json
import math
import shutil

import pytest

from data_pipelines.formats.bracketed import read_trees
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import DEV_LIKELIHOOD
from tests.support import ROOT, demo, write_text_model
from tests.sweep_support import reported, train_here

pytestmark = pytest.mark.slow

SMALL = ["model.nonterminals=4", "model.preterminals=6", "model.symbol_size=8", "train.batch_size=64", "seeds=2"]
LOW_RANK = ["model=low_rank_pcfg", "model.rank=4", *SMALL]


def rows(folder):
    with (folder / "results.csv").open() as file:
        return {row["config"]: row for row in csv.DictReader(file)}


def test_the_protocol_is_a_set_of_defaults_that_other_settings_beat():
    spec = load_spec(["model=pcfg", "protocol=field", "selection.by=last"])
    (row,) = spec.configurations
    settings = spec.settings
    assert (row.staging.tokens, row.train.max_length) == ("words", 40)
    assert (settings.scoring.convention, settings.scoring.punctuation, settings.selection.by) == (
        "pcfg",
        "drop",
        "last",
    )
    assert load_spec(["grid=vcpcfg", "protocol=null"]).settings.scoring.convention == "vgnsl"


def test_the_model_sees_no_punctuation_but_its_trees_have_every_token(data, tmp_path, cli):
    noisy = shutil.copytree(data, tmp_path / "noisy")
    lines = (data / "train_caps.txt").read_text().splitlines()
    (noisy / "train_caps.txt").write_text("".join(f"- {line.replace(' ', ' , ', 1)} !\n" for line in lines))
    folders = [
        reported(train_here(*LOW_RANK, "protocol=field", "epochs=1", f"data={folder}", f"out={folder}-runs"))[1]
        for folder in (data, noisy)
    ]
    clean, other = (folder / "trees/low_rank_pcfg/seed1.test.txt" for folder in folders)
    assert clean.read_text() == other.read_text()
    captions = (data / "test_caps.txt").read_text().splitlines()
    assert [" ".join(tree.words) for tree in read_trees(clean)] == captions
    assert cli("parse", folders[0], "low_rank_pcfg", data / "test_caps.txt", "--tokenized").out == clean.read_text()


def test_another_rule_of_selection_trains_nothing_and_parse_follows_it(data, tmp_path, cli):
    # The rate grows until the grammar gets worse, so that the last epoch is not the likeliest.
    rate = ["train.learning_rate=0.02", "train.decay_every=2", "train.decay=30"]
    arguments = [*LOW_RANK, *rate, "epochs=3", f"data={data}", f"out={tmp_path}/runs"]
    train_here(*arguments)
    sweep = load_sweep(load_spec([*arguments, "selection.by=likelihood"]))
    assert not sweep.pending()
    folder = reported(sweep)[1]
    trials = [sweep.store.trial(trial.id) for trial in sweep.plan["low_rank_pcfg"]]
    curves = [[trial.metrics(epoch)[DEV_LIKELIHOOD] for epoch in (1, 2, 3)] for trial in trials]
    best = [curve.index(max(curve)) + 1 for curve in curves]
    assert best != [3, 3]
    assert list(json.loads((folder / "selection.json").read_text())["low_rank_pcfg"].values()) == best
    row = rows(folder)["low_rank_pcfg"]
    assert (row["selected_by"], row["likelihood_f1"]) == ("likelihood", row["f1"])
    assert float(row["perplexity"]) == pytest.approx(sum(math.exp(-max(curve)) for curve in curves) / 2, abs=0.01)
    parsed = cli("parse", folder, "low_rank_pcfg", data / "test_caps.txt", "--tokenized").out
    assert parsed == (folder / "trees/low_rank_pcfg/seed1.test.txt").read_text()


def test_another_decoder_takes_no_step_and_gives_the_trees_of_a_fresh_run(data, tmp_path, monkeypatch):
    arguments = ["model=pcfg", "model.latent_size=0", *SMALL, "seeds=1", "epochs=2", f"data={data}"]
    fresh = train_here(*arguments, "model.decoder=viterbi", f"out={tmp_path}/fresh")
    mbr = train_here(*arguments, f"out={tmp_path}/runs")
    monkeypatch.setattr("orchestrator.training.loop._train_epoch", None)
    again = train_here(*arguments, "model.decoder=viterbi", f"out={tmp_path}/runs")
    trees = [sweep.store.trial(sweep.plan["neural_pcfg"][0].id).trees(2, "test") for sweep in (fresh, again, mbr)]
    assert trees[0] == trees[1] != trees[2]


def test_a_table_shows_the_strongest_baseline_and_marks_the_rows_under_it(data, tmp_path):
    common = [f"data={data}", f"out={tmp_path}/runs", "seeds=1"]
    baselines = rows(reported(train_here("grid=baselines", *common))[1])
    strongest = max(baselines, key=lambda name: float(baselines[name]["f1"]))
    (table, *_), folder = reported(train_here("model=baseline", "model.shape=left_branching", "name=one", *common))
    (row,) = rows(folder).values()
    assert (row["baseline"], row["baseline_f1"], row["beats_baseline"]) == (strongest, baselines[strongest]["f1"], "0")
    assert float(row["over_baseline"]) == pytest.approx(float(row["f1"]) - float(row["baseline_f1"]), abs=0.02)
    assert table.rows[-1][0] == f"(baseline: {strongest})"
    assert table.rows[0][table.header.index("vs baseline")].endswith("†")
    assert f"(baseline: {strongest})" in (folder / "report.html").read_text()


def test_lc_pcfg_is_marked_and_parses_new_text_with_its_language_model(data, tmp_path, cli):
    model = write_text_model(tmp_path / "model", demo().corpus.vocabulary.words)
    arguments = ["model=lc_pcfg", *SMALL, "epochs=1", "protocol=field", f"text_model={model}"]
    (table, *_), folder = reported(train_here(*arguments, f"data={data}", f"out={tmp_path}/runs"))
    assert table.rows[0][0].startswith("lc_pcfg (+text)")
    assert rows(folder)["lc_pcfg"]["outside_text"] == "1"
    parsed = cli("parse", folder, "lc_pcfg", data / "test_caps.txt", "--tokenized").out
    assert parsed == (folder / "trees/lc_pcfg/seed1.test.txt").read_text()


def test_each_modality_has_its_own_baseline(tmp_path, cli):
    folder = shutil.copytree(ROOT / "tests/stores/partit-format-1", tmp_path / "runs") / "sweeps/tiny"
    lines = [line.split() for line in cli("report", folder).out.splitlines() if line.startswith("(baseline:")]
    with (folder / "results.csv").open() as file:
        scored = [row for row in csv.DictReader(file) if (row["config"], row["category"]) == ("joint", "all")]
    floors = [f"{float(row['baseline_f1']):.1f}" for row in scored if row["baseline_f1"]]
    assert [line[2] for line in lines] == floors
    assert len(set(floors)) == 2
