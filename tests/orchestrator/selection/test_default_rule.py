"""Each family is selected by the rule that suits it, and a stored sweep by the rule that it had."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from models.registry import FAMILIES, config_class
from orchestrator.results.snapshot import load_snapshot
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import DEV_LIKELIHOOD
from orchestrator.store.sweep_record import read_record, write_record
from tests.stores.recording import RECORDED
from tests.support import write_data
from tests.sweep_support import reported, train_here

GRID = """
seeds: 2
configs:
  - {name: tags, model: vgnsl, dim: 1, embedding_size: 8, epochs: 2}
  - {name: grammar, model: pcfg, latent_size: 0, symbol_size: 4, nonterminals: 3, preterminals: 4, epochs: 3,
     train: {batch_size: 32, learning_rate: 0.05}}
  - {model: baseline, epochs: 9}
"""


def rules_of(*arguments):
    spec = load_spec(arguments)
    return {spec.settings.selection.rule_for(row.model) for row in spec.configurations if row.train}


def test_the_defaults_of_the_families_and_of_the_papers_grids():
    by_likelihood = {name for name in FAMILIES if config_class(name).default_selection == "likelihood"}
    assert by_likelihood == {"pcfg", "vc_pcfg", "lc_pcfg", "low_rank_pcfg", "pcfg_ensemble", "vlgrammar", "onlstm"}
    assert rules_of("grid=table5") == rules_of("grid=vlg_table2") == {"agreement"}
    assert rules_of("grid=vcpcfg") == {"likelihood"}
    assert rules_of("model=pcfg", "selection.window=2") == {"agreement"}


@pytest.mark.slow
def test_a_new_sweep_selects_by_family_and_one_stored_under_agreement_keeps_it(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("orchestrator.reports.plots.plot.Plot._saved", lambda *_: b"")  # drawing takes most of the time
    Path("mine.yaml").write_text(GRID)
    command = ["grid=mine.yaml", f"data={write_data(tmp_path / 'data', train=64, held_out=10)}"]

    def selected_by(*more):
        _, folder = reported(train_here(*command, *more))
        return [row["selected_by"] for row in csv.DictReader((folder / "results.csv").read_text().splitlines())]

    assert selected_by("selection.by=agreement") == ["agreement", "agreement", ""]
    assert selected_by() == ["agreement", "likelihood", ""]
    folder = Path("runs/sweeps/mine")
    sweep = load_snapshot(folder)
    for trial in sweep.plan["grammar"]:
        curve = [sweep.store.trial(trial.id).metrics(epoch)[DEV_LIKELIHOOD] for epoch in (1, 2, 3)]
        assert read_record(folder).selected["grammar"][trial.seed].epoch == 1 + np.argmax(curve)
    assert "Checkpoints are selected by dev likelihood: grammar." in cli("report", folder).out
    record = json.loads((folder / "sweep.json").read_text())
    assert (record["settings"]["epochs"], record["epochs"]) == (3, {"tags": 2, "grammar": 3, "right_branching": 0})

    released = read_record(RECORDED.with_name("format-1") / "sweeps/tiny")
    write_record(folder, released.model_copy(update={"data": read_record(folder).data}))
    assert selected_by() == selected_by() == ["agreement", "agreement", ""]
    assert selected_by("selection.by=likelihood") == selected_by() == ["agreement", "likelihood", ""]


def test_the_pcfgs_of_a_store_that_names_no_rule_are_reported_by_agreement(tmp_path):
    store = shutil.copytree(RECORDED.with_name("partit-format-1"), tmp_path / "runs")
    assert load_snapshot(store / "sweeps/tiny").spec.settings.selection.by == "agreement"
