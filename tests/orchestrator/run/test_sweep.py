"""The command as users run it, with a real Ray and a real MLflow."""

import csv
import json
import math
import os
import pty
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.server import serve
from orchestrator.run.loading import load_sweep
from orchestrator.run.receipts import valid_receipt
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import Store
from orchestrator.store.provenance import provenance
from tests.support import TREESWEEP, running, treesweep
from tests.sweep_support import training_in_process

pytestmark = pytest.mark.ray

ORIGINAL = "original_hi"
VARIANT = "1_mhi_max_hi_fasttext_noimgnorm"


WITHOUT_LIBRARIES = """
import sys
sys.modules.update(ray=None, mlflow=None, torch=None, matplotlib=None)
from orchestrator.cli import main
sys.exit(main())
"""


def rows_of(results):
    return {row["config"]: row for row in csv.DictReader((results / "results.csv").read_text().splitlines())}


def trees_of(results):
    return {path.relative_to(results): path.read_text() for path in results.glob("trees/*/*.txt")}


def runs_of(client):
    experiment = client.get_experiment_by_name("table5")
    runs = client.search_runs([experiment.experiment_id], run_view_type=ViewType.ALL)
    by_name = {run.info.run_name: run for run in runs}
    assert len(by_name) == len(runs)
    return by_name


def client_of(out):
    return MlflowClient(database_uri(Store(out)))


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("trials/*/epoch-*")}


@pytest.fixture
def copied(swept, tmp_path):
    """A copy of the store, under a name that needs quoting."""
    return shutil.copytree(swept.out, tmp_path / "my runs 100%25 lr=1?#[*]")


def test_the_table_and_the_messages(swept):
    out = swept.printed.stdout
    err = swept.printed.stderr
    assert "(paper's) 77.6 45.0 72.3 24.3 57.5 ± 0.1 93.4" in " ".join(out.split())
    assert "fastText vectors: trained on the training captions" in out
    assert "39 sentences scored" in out
    assert "dev_trees.txt, line 3" in err
    assert "[6/6 trials done" in err
    ours = ("warning: /", "Training fastText", "Data:", "6 trials", "Converting", "Starting", "Results:", "MLflow:")
    ours += ("Parsers:",)
    assert [line for line in err.splitlines() if line and not line.startswith(ours) and "trials done" not in line] == []
    assert sorted(path.name for path in swept.folder.iterdir()) == ["data", "models", "runs"]


def test_the_table_is_what_evaluate_makes_of_the_trees(swept, cli):
    def scores(gold, predicted):
        return json.loads(cli("evaluate", gold, predicted, "--json").out)

    for name, row in rows_of(swept.results).items():
        files = [swept.results / f"trees/{name}/seed{seed}.test.txt" for seed in (1, 2, 3)]
        found = [scores(swept.folder / "data/test_trees.txt", path) for path in files]
        pairs = [scores(files[a], files[b])["corpus_f1"] for a, b in ((0, 1), (0, 2), (1, 2))]
        expected = {
            "seeds": 3,
            "f1": statistics.mean(each["corpus_f1"] for each in found),
            "f1_std": statistics.stdev(each["corpus_f1"] for each in found),
            "pp": statistics.mean(each["recall"]["PP"] for each in found),
            "self_f1": statistics.mean(pairs),
        }
        assert {key: float(row[key]) for key in expected} == pytest.approx(expected, abs=1e-3)


def test_mlflow_has_a_parent_for_each_configuration_and_a_child_for_each_seed(swept):
    client = client_of(swept.out)
    runs = runs_of(client)
    selection = json.loads((swept.results / "selection.json").read_text())
    assert len(runs) == 8
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    for name, row in rows_of(swept.results).items():
        parent = runs[name].data
        for key in ("f1", "f1_std", "self_f1", "np", "vp", "pp"):
            assert parent.metrics[key] == pytest.approx(float(row[key]), abs=1e-3)
        assert parent.params["data_fingerprint"] == row["data_fingerprint"]
        assert parent.tags["version.torch"] == provenance()["version.torch"]
        assert parent.tags["git_commit"][:40] == provenance()["git_commit"][:40]
        for seed, epoch in selection[name].items():
            child = runs[f"{name} seed {seed}"]
            assert child.data.tags["mlflow.parentRunId"] == runs[name].info.run_id
            assert child.data.metrics["selected_epoch"] == parent.metrics[f"selected_epoch_seed{seed}"] == epoch
            assert sorted(point.step for point in client.get_metric_history(child.info.run_id, "loss")) == [1, 2, 3]
    assert runs[VARIANT].data.params.items() >= {"dim": "1", "score": "mhi", "combine": "max"}.items()


def test_running_again_trains_nothing_and_duplicates_nothing(swept, copied, cli):
    before = stamps(copied)
    again = cli(*swept.arguments, f"out={copied}")
    assert again.out == swept.printed.stdout
    assert "Starting Ray" not in again.err
    assert stamps(copied) == before
    assert runs_of(client_of(copied)).keys() == runs_of(client_of(swept.out)).keys()
    assert "6 trials: 6 done, 0 to run" in cli(*swept.arguments, f"out={copied}", "--dry-run").out

    # Once more it needs no heavy library, until a result file or a run has gone.
    light = [sys.executable, "-c", WITHOUT_LIBRARIES]
    assert treesweep(*swept.arguments, f"out={copied}", command=light).stdout == swept.printed.stdout
    sweep = load_sweep(load_spec([*swept.arguments[1:], f"out={copied}"]))
    assert valid_receipt(sweep)
    client = client_of(copied)
    run = runs_of(client)[ORIGINAL].info.run_id
    client.delete_run(run)
    assert not valid_receipt(sweep)
    client.restore_run(run)
    assert valid_receipt(sweep)
    assert not valid_receipt(load_sweep(load_spec([*swept.arguments[1:], f"out={copied}", "selection.by=last"])))
    (copied / "sweeps/table5/results.csv").write_text("edited")
    assert not valid_receipt(sweep)


def test_a_smaller_run_warns_and_the_larger_one_comes_back_whole(swept, copied, cli):
    def stages():
        return {name: run.info.lifecycle_stage for name, run in runs_of(client_of(copied)).items()}

    smaller = cli(*swept.arguments, f"out={copied}", f"only={ORIGINAL}", "seeds=2")
    assert "this replaces the results" in smaller.err
    assert len(trees_of(copied / "sweeps/table5")) == 4
    active = {name for name, stage in stages().items() if stage == "active"}
    assert active == {ORIGINAL, f"{ORIGINAL} seed 1", f"{ORIGINAL} seed 2"}
    assert cli(*swept.arguments, f"out={copied}").out == swept.printed.stdout
    assert list(stages().values()) == ["active"] * 8


def test_more_seeds_and_epochs_train_only_what_is_new_and_a_failure_stops_nothing_else(swept, copied, cli):
    before = stamps(copied)
    broken = json.loads((swept.results / "sweep.json").read_text())["selected"][ORIGINAL]["2"]["trial"]
    (copied / "trials" / broken / "state.safetensors").write_bytes(b"damaged")
    result = treesweep(*swept.arguments, f"out={copied}", "seeds=4", "epochs=4", "cpus=1", expect=1)

    assert before.items() <= stamps(copied).items()
    assert f"failed: {ORIGINAL} seed 2" in result.stderr
    assert "3 of 4" in result.stdout
    status = cli("status", copied).out
    assert "8 trials: 7 done, 1 failed (31 of 32 epochs)" in status
    assert f"failed: {ORIGINAL} seed 2, 3/4 epochs: Damaged: {copied}/trials/{broken}/state" in status
    rows = rows_of(copied / "sweeps/table5")
    assert [(rows[name]["seeds"], rows[name]["missing_seeds"]) for name in (ORIGINAL, VARIANT)] == [
        ("3", "2"),
        ("4", ""),
    ]
    assert not (copied / f"sweeps/table5/trees/{ORIGINAL}/seed2.test.txt").exists()
    client = client_of(copied)
    runs = runs_of(client)
    assert len(runs) == 10
    assert runs[VARIANT].info.run_id == runs_of(client_of(swept.out))[VARIANT].info.run_id
    assert runs[VARIANT].data.metrics["f1"] == pytest.approx(float(rows[VARIANT]["f1"]), abs=1e-3)
    failed = runs[f"{ORIGINAL} seed 2"]
    assert (failed.info.status, math.isnan(failed.data.metrics["f1"])) == ("FAILED", True)
    assert len(client.get_metric_history(failed.info.run_id, "loss")) == 3
    history = client.get_metric_history(runs[f"{VARIANT} seed 1"].info.run_id, "loss")
    assert sorted(point.step for point in history) == [1, 2, 3, 4]


def test_seeds_trained_together_keep_their_own_trials_and_runs(swept, copied):
    treesweep(*swept.arguments, f"out={copied}", f"only={VARIANT}", "seeds=5", "together=eager", "cpus=1")
    runs = runs_of(client_of(copied))
    one, other = (runs[f"{VARIANT} seed {seed}"].data for seed in (4, 5))
    assert one.metrics["epoch_seconds"] == other.metrics["epoch_seconds"]
    assert (one.tags["trial"] != other.tags["trial"], one.metrics["loss"] != other.metrics["loss"]) == (True, True)


def test_a_search_trains_its_losers_less_and_scores_only_its_winner(swept, copied, cli):
    space = ["model.dim=1", "model.embedding_size=16", "model.setting=hi", "search.samples=4", "search.reduction=2"]
    arguments = [
        "sweep",
        "grid=search",
        f"data={swept.folder / 'data'}",
        f"out={copied}",
        "seeds=2",
        "epochs=4",
        "cpus=1",
        *space,
    ]
    before = stamps(copied)
    printed = treesweep(*arguments)
    folder = copied / "sweeps/search"
    trained = [path for path in stamps(copied).keys() - before.keys() if "epoch-0000" not in path.name]
    assert len(trained) == 2 * (4 + 2 + 2)
    assert "takes 16 epochs, 50% of the 32" in printed.stdout
    rungs = list(csv.DictReader((folder / "search.csv").read_text().splitlines()))
    second = {row["config"]: float(row["dev_self_f1"]) for row in rungs if row["rung"] == "2"}
    assert list(rows_of(folder)) == [max(second, key=second.get)] == [rungs[0]["config"]]
    client = client_of(copied)
    assert len(client.search_runs([client.get_experiment_by_name("search").experiment_id])) == 1 + 2
    again = cli(*arguments)
    assert again.out == printed.stdout
    assert "Starting Ray" not in again.err


def test_ctrl_c_on_a_terminal_leaves_nothing_running_and_resuming_gives_the_same_trees(swept, tmp_path, cli):
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [TREESWEEP, *swept.arguments],
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )
    os.close(terminal)
    shown = b""
    while b"elapsed, about" not in shown:
        shown += os.read(screen, 4096)
    started = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    with suppress(OSError):  # the terminal closes with its last user
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert process.wait(60) == 130
    assert b"the same command resumes" in shown
    assert b"Traceback" not in shown
    assert started
    assert running(started) == []
    assert "table5: stopped" in cli("status").out
    assert not (tmp_path / "runs/sweeps").exists()

    # Where the features lie, what is pruned and a GPU that nothing needs must change nothing.
    claimed = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}
    resumed = treesweep(*swept.arguments, "memory=0.00001", "prune=true", cwd=tmp_path, env=claimed)
    assert resumed.stdout == swept.printed.stdout
    assert "GPU" not in resumed.stderr  # VG-NSL does not ask for one
    assert "streamed from disk" in resumed.stderr
    assert len(list(tmp_path.glob("runs/trials/*/parser-*"))) == 6
    assert len(trees_of(swept.results)) == 12
    assert trees_of(tmp_path / "runs/sweeps/table5") == trees_of(swept.results)
    assert len(runs_of(client_of(tmp_path / "runs"))) == 8


def test_ctrl_c_while_mlflow_makes_its_database_does_no_harm(swept, copied, cli):
    (copied / "mlflow.db").unlink()
    with subprocess.Popen([TREESWEEP, *swept.arguments, f"out={copied}"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(path.stat().st_size > 200_000 for path in copied.rglob("mlflow.db")):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 130
    cli(*swept.arguments, f"out={copied}")
    assert len(runs_of(client_of(copied))) == 8


def test_a_tracking_server_that_is_down_and_then_up(swept, copied, tmp_path, cli):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [*swept.arguments, f"out={copied}", f"tracking_uri=http://me:secret@127.0.0.1:{port}"]
    down = cli(*arguments)
    assert "run the same command again, or: treesweep sync" in down.err
    (tmp_path / "server").mkdir()
    with serve(Store(tmp_path / "server"), port) as server:
        up = cli(*arguments)
        assert len(runs_of(MlflowClient(server.url))) == 8
    assert f"{server.url}/#/experiments/1/runs" in up.err
    assert up.out == swept.printed.stdout
    assert "secret" not in down.err + up.err + (copied / "sweeps/table5/sweep.json").read_text()


@pytest.mark.parametrize(
    ("argument", "message"),
    [("tracking_uri=nonsense://x", "tracking_uri=nonsense://x"), ("address=127.0.0.1:9", "no Ray cluster answers")],
)
def test_a_wrong_service_is_named_before_training(swept, copied, cli, argument, message):
    before = stamps(copied)
    assert message in cli(*swept.arguments, f"out={copied}", "epochs=4", argument, expect=2).err
    assert stamps(copied) == before


def test_baselines_with_generated_data(tmp_path, cli):
    with training_in_process():
        result = cli("sweep", "grid=baselines", "seeds=2")
    results = tmp_path / "runs/sweeps/baselines"
    rows = rows_of(results)
    assert float(rows["random"]["self_f1"]) < float(rows["balanced"]["self_f1"]) == 100
    assert "GENERATED" in result.out
    for name in ("results.csv", "results.md", "results.tex", "report.html", "sweep.json"):
        assert "generated demo corpus" in (results / name).read_text()
    client = client_of(tmp_path / "runs")
    assert {run.data.tags["generated_data"] for run in client.search_runs(["1"])} == {"true"}


@pytest.mark.parametrize("name", [ORIGINAL, VARIANT])
def test_parse_gives_the_selected_checkpoints_trees(swept, cli, name):
    printed = cli("parse", swept.results, name, "--seed", 2, swept.folder / "data/test_caps.txt", "--tokenized")
    assert printed.out == (swept.results / f"trees/{name}/seed2.test.txt").read_text()


def test_parse_tokenises_and_keeps_the_users_words(swept):
    text = "\ufeffThe Aardvark's hat (red).\r\n\r\nZoë\r\n"
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "encoding": "utf-8"}
    lines = treesweep("parse", swept.results, VARIANT, input=text, **options).stdout.splitlines()
    words = [" ".join(item for item in line.split() if item not in "()") for line in lines]
    assert words == ["The Aardvark 's hat **LP** red **RP** .", "", "Zoë"]
    assert lines[0].count("(") == 7


def test_faults_of_parse_and_ui(swept, cli, tmp_path):
    (tmp_path / "long.txt").write_text("a cat\n" + "a " * 300)
    assert "Did you mean 'original_hi'" in cli("parse", swept.results, "orignal_hi", expect=2).err
    assert "Choose from: 1, 2, 3" in cli("parse", swept.results, ORIGINAL, "--seed", 9, expect=2).err
    assert "not the folder of a finished sweep" in cli("parse", swept.out, ORIGINAL, expect=2).err
    assert "long.txt, line 2: 300 words" in cli("parse", swept.results, ORIGINAL, "long.txt", expect=2).err
    (tmp_path / "sweep.json").write_text("{}")
    assert "sweep.json: missing or damaged" in cli("parse", tmp_path, ORIGINAL, expect=2).err
    assert "Run a sweep first" in cli("ui", expect=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in cli("ui", swept.out, "--port", taken.getsockname()[1], expect=2).err


def test_a_users_models_folder_gets_a_clear_message_under_python_m(swept):
    result = treesweep("grid=table5", command=[sys.executable, "-m", "orchestrator.sweep"], cwd=swept.folder, expect=2)
    assert f"{swept.folder / 'models'} hides treesweep's own 'models' package" in result.stderr
