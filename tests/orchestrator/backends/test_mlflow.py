"""MLflow as users have it: behind a password, on Databricks, or as a bare database."""

import shutil
import sys

import pytest
from mlflow import MlflowClient

from data_pipelines.errors import InputError
from orchestrator.backends.mlflow.connection import experiment_name
from orchestrator.run.readiness import tracking
from orchestrator.spec.settings import SweepSettings
from tests.http_support import serving
from tests.support import ROOT


@pytest.mark.parametrize(
    ("status", "content"),
    [
        (401, b"Who are you?"),
        (403, b'{"error_code": "PERMISSION_DENIED"}'),
        (401, b'{"message": "Sign in first"}'),
        (403, b'{"error_code": "E17", "detail": "Zugriff verweigert"}'),
    ],
)
def test_a_refusal_stops_the_sweep_before_training_and_is_not_called_an_outage(cli, data, tmp_path, status, content):
    with serving(lambda *_: (status, {}, content)) as address:
        error = cli("sweep", "grid=baselines", f"data={data}", f"tracking_uri=http://me:secret@{address}", expect=2).err
    assert "it refuses these credentials" in error
    assert "MLFLOW_TRACKING_TOKEN" in error
    assert ("secret" in error, (tmp_path / "runs/trials").exists()) == (False, False)


def test_an_outage_is_not_called_a_refusal_whatever_its_words():
    with serving(lambda *_: (502, {}, b'{"message": "upstream said: forbidden"}')) as address:
        finding = tracking(f"http://{address}")
    assert (finding.state, "refuses" in finding.detail) == ("fault", False)


def test_databricks_gets_a_path_for_the_experiment():
    def name(**given):
        return experiment_name(SweepSettings(name="table5", **given))

    assert [name(), name(experiment="mine")] == ["table5", "mine"]
    assert name(tracking_uri="databricks://profile") == "/Shared/treesweep-table5"
    assert name(tracking_uri="databricks", experiment="/Users/me/t") == "/Users/me/t"
    with pytest.raises(InputError, match="Databricks needs a path"):
        name(tracking_uri="databricks", experiment="mine")


def test_a_database_without_its_driver_names_the_package(cli, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    uri = "tracking_uri=postgresql+psycopg2://me:secret@127.0.0.1:9/runs"
    error = cli("sweep", "grid=baselines", f"data={data}", uri, expect=2).err
    assert ("pip install psycopg2-binary" in error, "secret" in error) == (True, False)


@pytest.mark.slow
def test_a_bare_database_keeps_its_models_in_the_store(cli, tmp_path):
    shutil.copytree(ROOT / "tests/stores/format-1", tmp_path / "runs")
    uri = f"sqlite:///{tmp_path}/lab.db"
    cli("sync", "--tracking-uri", uri, "--experiment", "ours")
    assert MlflowClient(uri).get_experiment_by_name("ours")
    assert list(tmp_path.glob("runs/mlflow-artifacts/**/MLmodel"))
    assert not (tmp_path / "mlruns").exists()
