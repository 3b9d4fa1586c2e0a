"""A released store opens whole; and `status`, `prune` and `sync`, which work from a store alone."""

import json
import os
import shutil
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.server import serve
from orchestrator.results.snapshot import load_snapshot
from orchestrator.store.claims import Activity, Claims
from orchestrator.store.layout import FORMAT, Store
from orchestrator.store.trial_lists import read_trial_lists
from orchestrator.training.loop import train
from orchestrator.workload.workload import TrainingData
from tests.stores.recording import without_later_flags
from tests.support import ROOT

RELEASED = sorted((ROOT / "tests/stores").glob("format-*"))


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def store(request, tmp_path):
    return Store(shutil.copytree(request.param, tmp_path / "runs"))


def results(store):
    paths = [*store.sweeps.glob("*/trees/*/*"), *store.sweeps.glob("*/results.csv"), *store.sweeps.glob("*/selec*")]
    return {path: path.read_text() for path in paths}


def assert_kept(before, after):
    """A release may add columns to the right."""
    assert after.keys() == before.keys()
    for path, text in before.items():
        for old, new in zip(text.splitlines(), without_later_flags(after[path]).splitlines(), strict=True):
            assert new.startswith(f"{old},") if path.suffix == ".csv" else new == old


def weights(store):
    return {str(path.relative_to(store.trials)) for path in store.trials.glob("*/parser-*")}


def run_names(client):
    experiment = client.get_experiment_by_name("tiny").experiment_id
    return sorted(run.info.run_name for run in client.search_runs([experiment], run_view_type=ViewType.ALL))


def test_this_format_has_a_store():
    assert RELEASED[-1].name == f"format-{FORMAT}"


@pytest.mark.slow
def test_after_pruning_it_gives_its_table_and_its_parsers_still(store, cli, tmp_path):
    folder = store.sweep("tiny")
    before = results(store)
    all_weights = weights(store)
    workload = load_snapshot(folder)
    assert "Nothing was removed" in cli("prune").err
    assert "in 4 files" in cli("prune", "--dry-run", "--yes").out
    assert weights(store) == all_weights
    assert "Removed" in cli("prune", "--yes").out
    assert len(weights(store)) == len(all_weights) - 4 == sum(map(len, workload.plan.values())) + 2  # and two stages
    assert len(list(store.trials.glob("*/state*"))) == 6
    cli("prune", "--yes", "--states")
    assert list(store.trials.glob("*/state*")) == []

    shutil.rmtree(folder / "trees")
    cli("report", folder)
    assert_kept(before, results(store))
    (tmp_path / "captions").write_text("\n".join(workload.source.corpus.captions["test"]))
    for name in workload.plan:
        assert (
            cli("parse", folder, name, "captions", "--tokenized").out == before[folder / f"trees/{name}/seed1.test.txt"]
        )


def test_its_trials_go_on_from_their_last_epoch(store):
    workload = load_snapshot(store.sweep("tiny"))
    assert workload.pending() == {}
    corpus = workload.source.corpus
    data = TrainingData({name: corpus.split(name) for name in corpus.captions}, workload.inputs)
    for trial in (trials[0] for trials in workload.plan.values() if trials[0].configuration.train):
        longer = replace(trial, epochs=trial.epochs + 1)
        assert [epoch for epoch, _ in train(longer, data, store.trial(trial.id))] == [longer.epochs]


@pytest.mark.parametrize(
    "command",
    ["status", "prune --yes", "sync", "ui", "report runs/sweeps/tiny", "parse runs/sweeps/tiny x", "sweep grid=table5"],
)
def test_a_newer_format_is_refused_and_left_alone(store, cli, command):
    (store.root / "store.json").write_text(json.dumps({"format": FORMAT + 1}))
    (store.sweep("tiny") / "sweep.json").write_text("{}")
    before = sorted(store.root.rglob("*"))
    assert "A newer treesweep made it: upgrade this one" in cli(*command.split(), expect=2).err
    assert sorted(store.root.rglob("*")) == before


def cut_short(store):
    """As if it had been stopped before its first row's second epoch."""
    trial_list = read_trial_lists(store)["tiny"]
    first, second = (store.trial(entry.trial) for entry in trial_list.entries[:2])
    for folder in (first, second):
        (folder.path / "epoch-0002.safetensors").unlink()
    trial_list.results_written = False
    trial_list.write(store, "tiny", {entry.label: entry.selected for entry in trial_list.entries[2:]})
    shutil.rmtree(store.sweeps)
    return first, second


def test_status_tells_finished_running_stopped_and_dead(store, cli, monkeypatch):
    assert cli("status").out == "tiny: finished\n  8 trials: 8 done (14 of 14 epochs)\n"
    first, second = cut_short(store)
    second.write_failure("ValueError: two\nlines", "Traceback\n")
    (stopped,) = json.loads(cli("status", "runs/sweeps/tiny", "--json").out)
    assert (stopped["state"], stopped["counts"]) == ("stopped", {"done": 6, "running": 0, "failed": 1, "waiting": 1})
    assert stopped["training_seconds_left"] == pytest.approx(2 * second.metrics(1)["epoch_seconds"])

    claims = Claims(store, "tiny")
    claims.activity = lambda: Activity(training=[first.path.name], seconds_left=4000)
    with claims:
        shown = cli("status").out
        notice = claims.file.read_text()
    assert shown.startswith(f"tiny: running (process {os.getpid()} on ")
    assert shown.splitlines()[2:] == [
        "  about 1:06:40 left",
        "  running: 1_ws_mean_hi seed 1, 1/2 epochs",
        "  failed: 1_ws_mean_hi seed 2, 1/2 epochs: ValueError: two lines",
    ]
    claims.file.write_text(notice)
    os.utime(claims.file, (0, 0))
    monkeypatch.setenv("TREESWEEP_OUT", str(store.root.rename(store.root.with_name("moved"))))
    dead = cli("status").out
    assert ("tiny: dead" in dead, "running" in dead) == (True, False)
    assert "Did you mean 'tiny'" in cli("status", "moved/sweeps/tinny", expect=2).err


def test_a_sweep_with_no_roster_is_shown_and_keeps_its_weights(store, cli):
    expected = cli("prune", "--dry-run").out, cli("status").out
    shutil.rmtree(store.rosters)
    assert (cli("prune", "--dry-run").out, cli("status").out) == expected


def test_prune_spares_what_is_yet_to_be_selected_and_fresh_drafts(store, cli):
    first, second = cut_short(store)
    fresh, old = (first.path / f".state.safetensors.{digit * 32}.partial" for digit in "01")
    for path in (fresh, old):
        path.write_bytes(b"x")
    os.utime(old, (time.time() - 7200,) * 2)
    assert "keep all their weights: tiny" in cli("prune", "--yes", "--states").out
    assert (fresh.exists(), old.exists()) == (True, False)
    assert all(stored.parser_file(1).exists() and stored.state_file.exists() for stored in (first, second))
    assert len(list(store.trials.glob("*/state*"))) == 2


def test_prune_removes_nothing_if_it_cannot_know_what_is_used(store, cli):
    before = weights(store)
    with Claims(store, "tiny"), Claims(store, "tiny"):
        assert "two sweeps named tiny are running" in cli("prune", "--yes", expect=2).err
    (store.sweep("tiny") / "sweep.json").write_text("{")
    assert "sweep.json: missing or damaged" in cli("prune", "--yes", expect=2).err
    assert weights(store) == before


class Unreliable(BaseHTTPRequestHandler):
    """In front of MLflow. It answers 500 to some requests, after MLflow has served them."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        request = Request(
            self.server.target + self.path, body, {"Content-Type": "application/json"}, method=self.command
        )
        try:
            answer = urlopen(request)
        except OSError as error:
            answer = error
        with answer:
            status, content = (500, b"{}") if self.server.fails(self.path) else (answer.status, answer.read())
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PATCH = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_sync_fills_mlflow_once_though_its_server_answers_500(store, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.backends.mlflow.mirror._PAUSES_BEFORE_A_REPEAT", (0, 0))
    assert "4 configurations are in sqlite" in cli("sync").out
    expected = run_names(MlflowClient(database_uri(store)))
    assert len(expected) == len(set(expected)) == 4 * 3

    # The same database serves again, which spares making one.
    MlflowClient(database_uri(store)).rename_experiment("1", "earlier")
    with serve(store, None) as mlflow, ThreadingHTTPServer(("127.0.0.1", 0), Unreliable) as proxy:
        proxy.target = mlflow.url
        uri = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        proxy.fails = lambda path: "runs/update" in path
        assert "lacks some of this sweep" in cli("sync", "--tracking-uri", uri, expect=1).err
        proxy.fails = lambda path: path.endswith(("runs/create", "logged-models", "outputs"))
        cli("sync", "--tracking-uri", uri)
        proxy.shutdown()
        client = MlflowClient(mlflow.url)
        assert run_names(client) == expected
        assert all("f1" in run.data.metrics for run in client.search_runs(["2"]))
        assert [str(model.status) for model in client.search_logged_models(["2"])] == ["READY"] * 4
        assert sum(len(run.outputs.model_outputs) for run in client.search_runs(["2"])) == 4
