"""A small sweep that is run again and again, and what MLflow then holds of it.

It goes to the store's own database. `python -m tests.cluster.tracking` names other services in `SERVICE_VARIABLE`.
"""

import csv
import io
import os
import uuid
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import mlflow
from mlflow import MlflowClient

from orchestrator.backends.mlflow.location import database_uri, with_escaped_login
from orchestrator.cli import main
from orchestrator.store.layout import Store
from tests.sweep_support import training_in_process

SERVICE_VARIABLE = "TEST_TRACKING_URI"
SERVICE = os.environ.get(SERVICE_VARIABLE)
IS_SERVER = bool(SERVICE) and SERVICE.startswith("http")
ROWS = ["1_ws_mean_hi", "2_ws_mean_hi"]


def run_command(*arguments):
    """Run a command in this process. Drawing the figures would take most of its time, so each is a few bytes."""
    with (
        training_in_process(),
        patch("signal.signal"),
        patch("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b"figure")),
        redirect_stdout(io.StringIO()) as printed,
        redirect_stderr(printed),
    ):
        status = main([str(argument) for argument in arguments])
    assert (status, "warning: MLflow" in printed.getvalue()) == (0, False), printed.getvalue()
    assert_hides_the_password(printed.getvalue().encode())


def assert_hides_the_password(content):
    """Look for the first and last characters of the service's password, which read the same when it is escaped."""
    if SERVICE:
        password = urlsplit(with_escaped_login(SERVICE)).password.encode()
        assert (password[:8] in content, password[-8:] in content) == (False, False)


@dataclass
class SmallSweep:
    data: Path
    out: Path
    name: str = field(default_factory=lambda: f"s{uuid.uuid4().hex[:8]}")
    """Tests that share a service must not share an experiment."""
    service: str | None = SERVICE
    experiment: str | None = None

    @property
    def uri(self):
        return with_escaped_login(self.service) if self.service else database_uri(Store(self.out))

    @property
    def client(self):
        return MlflowClient(self.uri)

    @property
    def experiment_id(self):
        return self.client.get_experiment_by_name(self.experiment or self.name).experiment_id

    @property
    def option(self):
        return ["--tracking-uri", self.service] if self.service else []

    def run(self, *changes):
        places = {"data": self.data, "out": self.out, "tracking_uri": self.service, "experiment": self.experiment}
        settings = [f"{key}={value}" for key, value in places.items() if value]
        grid = ["grid=table5", f"name={self.name}", f"only={','.join(ROWS)}", "seeds=2", "epochs=2"]
        run_command("sweep", *grid, *settings, *changes)

    def table(self):
        text = (self.out / "sweeps" / self.name / "results.csv").read_text()
        return {row["config"]: row for row in csv.DictReader(text.splitlines())}

    def runs(self, condition=""):
        """Return the active runs by name. No two may share one."""
        runs = self.client.search_runs([self.experiment_id], condition)
        names = [run.info.run_name for run in runs]
        assert len(names) == len(set(names)), sorted(names)
        return dict(zip(names, runs, strict=True))

    def models(self):
        return list(self.client.search_logged_models([self.experiment_id]))

    def with_mlflow(self, action):
        """Call MLflow's fluent API, as a user's own program does."""
        with patch.dict(os.environ, MLFLOW_TRACKING_URI=self.uri):
            return action(mlflow)
