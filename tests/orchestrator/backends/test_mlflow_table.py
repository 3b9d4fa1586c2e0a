"""MLflow's runs and models equal the table, however often a sweep is run again, and nothing of a user's is lost."""

import json
import math
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from mlflow.utils.validation import _validate_metric_name

from orchestrator.backends.mlflow.connection import create_database
from orchestrator.backends.mlflow.live import Point
from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.mirror import Mirror
from orchestrator.backends.mlflow.names import legal_name
from orchestrator.results.snapshot import load_snapshot
from orchestrator.store.layout import Store
from tests.mlflow_support import ROWS, SERVICE, SmallSweep, assert_hides_the_password, run_command
from tests.support import ROOT, write_data
from tests.sweep_support import scored

pytestmark = pytest.mark.slow
FIRST, SECOND = ROWS
NOT_METRICS = {"may_be_best", "outside_text", "reads_punctuation", "data_fingerprint", "selected_epochs"}


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp("captions") / "data", train=32, held_out=12)


@pytest.fixture
def sweep(captions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return SmallSweep(captions, tmp_path / "runs")


@pytest.fixture
def shared_service(tmp_path):
    if SERVICE:
        return SERVICE
    lab = Store(tmp_path / "lab")
    create_database(lab)
    return database_uri(lab)


def assert_equals_the_table(sweep, *, besides=()):
    table = sweep.table()
    selection = json.loads((sweep.out / "sweeps" / sweep.name / "selection.json").read_text())
    runs = sweep.runs()
    seeds = [f"{name} seed {seed}" for name in selection for seed in selection[name]]
    assert sorted(runs) == sorted([*table, *seeds, *besides])
    assert sweep.runs("tags.level = 'configuration'").keys() == table.keys()
    for name, row in table.items():
        cells = {column: cell for column, cell in row.items() if column not in NOT_METRICS}
        figures = {column: float(cell) for column, cell in cells.items() if cell.lstrip("-").replace(".", "").isdigit()}
        assert {column: runs[name].data.metrics.get(column) for column in figures} == pytest.approx(figures, abs=1e-3)
    models = [model for model in sweep.models() if "superseded" not in model.tags]
    found = sorted((model.name, int(model.params["epoch"]), model.source_run_id) for model in models)
    assert found == sorted((name, selection[name]["1"], runs[name].info.run_id) for name in selection)


def register(sweep, name):
    (model,) = (model for model in sweep.models() if model.name == name)
    sweep.with_mlflow(lambda mlflow: mlflow.register_model(model.model_uri, sweep.name))
    return model


def add_version_by_path(sweep, model):
    """Register a model by the place of its files. That leaves no tag on the model."""
    sweep.client.create_model_version(sweep.name, model.artifact_location, model.source_run_id, model_id=model.model_id)


def parse_with(sweep, uri):
    return sweep.with_mlflow(lambda mlflow: mlflow.pyfunc.load_model(uri).predict(["a cat sleeps on a mat"]))


def load_sweep_of(sweep):
    stored = load_snapshot(sweep.out / "sweeps" / sweep.name)
    settings = stored.spec.settings.model_copy(update={"tracking_uri": sweep.service})
    return replace(stored, spec=replace(stored.spec, settings=settings))


def test_runs_and_models_follow_the_seeds_the_selection_and_the_rows(sweep):
    sweep.run()
    at_first = {name: run.info.run_id for name, run in sweep.runs().items()}
    for changes in (["seeds=3"], ["seeds=3", "selection.by=last"], [f"only={FIRST}", "train.learning_rate=0.01"], []):
        sweep.run(*changes)
        assert_equals_the_table(sweep)
    assert {name: run.info.run_id for name, run in sweep.runs().items()} == at_first
    for path in filter(Path.is_file, sweep.out.rglob("*")):
        assert_hides_the_password(path.read_bytes())


def test_a_registered_model_outlives_its_row_and_loads_after_the_store_is_renamed(sweep):
    sweep.run()
    model = register(sweep, FIRST)
    version = f"models:/{sweep.name}/1"
    trees = parse_with(sweep, version)
    sweep.run("selection.by=last")
    kept = [f"{name} (superseded)" for name in (FIRST, f"{FIRST} seed 1", f"{FIRST} seed 2")]
    assert_equals_the_table(sweep, besides=kept)
    assert [each.model_id for each in sweep.models() if "superseded" in each.tags] == [model.model_id]

    add_version_by_path(sweep, model)
    sweep.out = sweep.out.rename(sweep.out.with_name("re named"))
    run_command("sync", sweep.out, *sweep.option)
    for uri in (version, f"models:/{sweep.name}/2", model.model_uri):
        assert parse_with(sweep, uri) == trees

    sweep.run()
    assert_equals_the_table(sweep)
    assert model.model_id in [each.model_id for each in sweep.models() if "superseded" not in each.tags]


def test_a_registered_model_stays_when_its_row_selects_another_epoch(sweep):
    sweep.run("selection.by=last")
    (model,) = (model for model in sweep.models() if model.name == FIRST)
    sweep.client.create_registered_model(sweep.name)
    add_version_by_path(sweep, model)
    sweep.run("selection.by=last", "epochs=3")
    assert_equals_the_table(sweep)
    assert [each.model_id for each in sweep.models() if "superseded" in each.tags] == [model.model_id]


def test_a_run_that_a_user_added_anything_to_stays_and_so_do_their_own(sweep, tmp_path):
    names = [f"{size}_ws_mean_{setting}" for size in (1, 2) for setting in ("basic", "hi")]
    sweep.run(f"only={','.join(names)}")
    client = sweep.client
    ids = {name: run.info.run_id for name, run in sweep.runs().items()}
    (tmp_path / "mine.txt").write_text("mine")
    client.set_tag(ids[f"{names[0]} seed 1"], "mlflow.note.content", "collapsed")
    client.log_artifact(ids[names[1]], str(tmp_path / "mine.txt"))
    client.create_run(sweep.experiment_id, run_name="my child", tags={"mlflow.parentRunId": ids[names[2]]})
    client.create_run(sweep.experiment_id, run_name="my run")
    client.set_tag(ids[f"{names[3]} seed 2"], "checked", "yes")
    client.log_metric(ids[names[3]], "my_score", 7)

    sweep.run(f"only={names[3]}", "seeds=1")
    kept = [f"{name}{seed}" for name in names[:3] for seed in ("", " seed 1", " seed 2")] + [f"{names[3]} seed 2"]
    assert_equals_the_table(sweep, besides=["my child", "my run", *(f"{name} (superseded)" for name in kept)])
    assert sweep.runs()[f"{names[0]} seed 1 (superseded)"].data.tags["mlflow.note.content"] == "collapsed"
    metrics = sweep.runs()[names[3]].data.metrics
    assert (metrics["my_score"], math.isnan(metrics["self_f1"])) == (7, True)  # one seed has no self-F1


def test_a_sweep_leaves_the_runs_of_another_sweep_and_of_a_colleagues_store(sweep, shared_service, tmp_path):
    sweep = replace(sweep, service=shared_service, experiment=f"{sweep.name}-lab")
    other = replace(sweep, name="other")
    colleagues = replace(sweep, out=tmp_path / "theirs")
    sweep.run("seeds=1")
    other.run("seeds=1", f"only={FIRST}")
    colleagues.run("seeds=1", "only=1_ws_mean_basic")
    sweep.run("seeds=1", "only=2_ws_mean_basic")
    rows = "tags.level = 'configuration'"
    assert sorted(sweep.runs(rows)) == ["1_ws_mean_basic", FIRST, "2_ws_mean_basic"]
    other.run("seeds=1", "only=2_ws_mean_basic")
    assert sorted(sweep.runs(rows)) == ["1_ws_mean_basic", "2_ws_mean_basic"]


def test_runs_that_name_no_sweep_are_recognised_and_the_stale_ones_go(sweep):
    """That is how the runs of a stored database look, which may also hold stale ones."""
    sweep.run("selection.by=last")
    stale = sweep.runs()
    sweep.run()
    current = {name: run.info.run_id for name, run in sweep.runs().items()}
    for run in stale.values():
        sweep.client.restore_run(run.info.run_id)
    for run in sweep.client.search_runs([sweep.experiment_id], "tags.level = 'configuration'"):
        for tag in (f"treesweep.sweep.{sweep.name}", "treesweep.figures"):
            sweep.client.delete_tag(run.info.run_id, tag)
    sweep.client.log_metric(current[FIRST], "my_score", 7)
    run_command("sync", sweep.out, *sweep.option)
    assert {name: run.info.run_id for name, run in sweep.runs().items()} == current
    assert sweep.runs()[FIRST].data.metrics["my_score"] == 7


def test_a_row_comes_back_that_a_sweep_of_the_same_name_retired_meanwhile(sweep):
    sweep.run("seeds=1", f"only={FIRST}")
    slower = load_sweep_of(sweep)
    mirror = Mirror(slower)
    mirror.log(scored(slower).configs[0])
    sweep.run("seeds=1", f"only={SECOND}")
    mirror.finish(sweep.out / "sweeps" / sweep.name)
    assert sorted(sweep.runs()) == [FIRST, f"{FIRST} seed 1"]
    assert [model.name for model in sweep.models()] == [FIRST]


def test_ui_makes_the_database_that_a_store_lacks(sweep, cli):
    sweep = replace(sweep, service=None, name="tiny")
    shutil.copytree(ROOT / "tests/stores/format-1", sweep.out)
    with socket.create_server(("127.0.0.1", 0)) as taken:  # so that it stops before it serves
        printed = cli("ui", "--port", taken.getsockname()[1], expect=2)
    assert (printed.out, len(sweep.runs("tags.level = 'configuration'"))) == ("", 4)


ODD_NAMES = """
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.model import VGNSL

class Model(VGNSL):
    def losses(self, *arguments, **options):
        for losses in super().losses(*arguments, **options):
            yield losses | {"KL(q||p)": losses["loss"].detach() * 0 + 1, "KL(q,p)": losses["loss"].detach() * 0 + 2}

class Config(VGNSLConfig):
    def build(self, inputs):
        return Model(self, inputs)
"""


def test_a_loss_whose_name_mlflow_refuses_arrives_and_so_does_the_f1(sweep, tmp_path):
    (tmp_path / "odd_names.py").write_text(ODD_NAMES)
    service = [f"tracking_uri={SERVICE}"] if SERVICE else []
    places = [f"name={sweep.name}", f"data={sweep.data}", *service]
    run_command("sweep", "model=odd_names:Config", "model.dim=1", "seeds=1", "epochs=1", *places)
    (seed,) = sweep.runs("tags.level = 'seed'").values()
    assert "f1" in seed.data.metrics
    assert sorted(value for name, value in seed.data.metrics.items() if name.startswith("KL_q_p_")) == [1, 2]

    # A point that is sent during training goes to the same curve.
    stored = load_sweep_of(sweep)
    ((trial,),) = stored.plan.values()
    Mirror(stored).update_live(lambda runs: runs.send([Point(trial, "KL(q||p)", 3, 2)]))
    history = sweep.client.get_metric_history(seed.info.run_id, legal_name("KL(q||p)"))
    assert sorted(point.value for point in history) == [1, 3]


def test_every_name_becomes_a_legal_one_of_its_own():
    legal = ["loss", "kl/words", "a b:c-d.e", "損失"]
    refused = ["KL(q||p)", "KL(q|p)", "", "%", ".", "..x", "/a", "a/", "a//b", "a/../b", "a\n", "x" * 251, "x" * 252]
    assert [legal_name(name) for name in legal] == legal
    mapped = {legal_name(name) for name in refused}
    assert len(mapped) == len(refused)
    for name in mapped:
        _validate_metric_name(name)
        assert 0 < len(name) <= 250
