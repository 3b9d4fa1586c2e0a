"""Reach MLflow and a sweep's experiment in it, and say what is wrong when that fails."""

import shutil
import tempfile
import traceback
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from data_pipelines.errors import InputError, one_line
from data_pipelines.storage.files import write_atomically
from data_pipelines.storage.local_copies import cache_folder
from orchestrator.backends.mlflow.location import database_uri, is_database, is_whole_database
from orchestrator.backends.mlflow.relocation import follow_store
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.layout import Store

_DRIVERS = {"psycopg2": "psycopg2-binary", "psycopg": "'psycopg[binary]'", "MySQLdb": "mysqlclient"}
_CREDENTIALS = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"


def http_status(error: Exception) -> int | None:
    """Return the status of the answer that caused an error, or the status that MLflow's own code for it stands for."""
    # MLflow drops the status of any answer in JSON, such as a proxy's. The function that raised still holds it.
    for frame, _ in traceback.walk_tb(error.__traceback__):
        status = getattr(frame.f_locals.get("response"), "status_code", None)
        if isinstance(status, int) and status >= HTTPStatus.BAD_REQUEST:
            return status
    return int(error.get_http_status_code()) if isinstance(error, MlflowException) else None


def is_refusal(error: Exception) -> bool:
    """Whether MLflow, or a proxy in front of it, answered 401 or 403, which no waiting mends."""
    return http_status(error) in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def describe_fault(error: Exception, uri: str) -> str:
    cause = one_line(error)
    if not is_refusal(error):
        return cause
    credentials = "DATABRICKS_HOST and DATABRICKS_TOKEN" if uri.startswith("databricks") else _CREDENTIALS
    return f"it refuses these credentials ({cause}). Set {credentials}, for a user who may write to the experiment"


def create_database(store: Store) -> None:
    """Make the database aside and move it in, since Ctrl-C during a migration leaves a file that never opens.

    MLflow takes seconds to make one, so an empty one is kept in the user's cache for the next store.
    """
    empty = cache_folder("mlflow") / f"empty-{mlflow.__version__}.db"
    store.on_disk.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".mlflow-", dir=store.on_disk) as folder:
        draft = Store(Path(folder))
        if is_whole_database(empty):
            shutil.copyfile(empty, draft.mlflow_database)
        else:
            MlflowClient(database_uri(draft)).search_experiments(max_results=1)
            with suppress(OSError):
                write_atomically(empty, draft.mlflow_database.read_bytes())
        draft.mlflow_database.replace(store.mlflow_database)


def client_for(uri: str) -> MlflowClient:
    """Make a client. A database server is tried first, since MLflow would retry a wrong address for minutes."""
    if is_database(uri) and not uri.startswith("sqlite"):
        try:
            with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect():
                pass
        except ImportError as error:
            raise InputError(
                f"its driver is missing: pip install {_DRIVERS.get(str(error.name), error.name)}"
            ) from None
    return MlflowClient(uri)


def experiment_name(settings: SweepSettings) -> str:
    if not (settings.tracking_uri or "").startswith("databricks"):
        return settings.experiment or settings.name
    if settings.experiment and not settings.experiment.startswith("/"):
        raise InputError(
            f"experiment={settings.experiment}: Databricks needs a path, such as /Users/YOU/{settings.name}"
        )
    return settings.experiment or f"/Shared/treesweep-{settings.name}"


def open_experiment(client: MlflowClient, name: str, store: Store) -> str:
    """Find, restore or create an experiment, and return its id."""
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # A server has a place for models. With a bare database, MLflow would put them in ./mlruns.
        artifacts = store.mlflow_artifacts.as_uri() if is_database(client.tracking_uri) else None
        return str(client.create_experiment(name, artifacts))
    if is_database(client.tracking_uri):
        follow_store(store, client.tracking_uri, name)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)
