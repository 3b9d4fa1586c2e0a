"""Point MLflow's database at a store's artifacts after the store has been moved or copied.

MLflow records absolute paths, and its client has no way to change them, so this edits the database.
"""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import sqlalchemy

from orchestrator.backends.mlflow.location import database_uri
from orchestrator.store.layout import Store

_PATH_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri", "logged_models": "artifact_location"}
_PATH_COLUMNS_OF_VERSIONS = ("source", "storage_location")


def _exists(location: str) -> bool:
    return Path(url2pathname(urlparse(location).path)).exists()


def _was_this_stores(location: str, store: Store, uri: str) -> bool:
    """Whether the store once kept its artifacts there. A shared database also has the folders of other stores."""
    if not location.startswith("file:") or not location.endswith(f"/{store.mlflow_artifacts.name}"):
        return False
    return uri == database_uri(store) or not _exists(location)


def _move_experiments(connection: sqlalchemy.Connection, store: Store, uri: str, experiment: str | None) -> None:
    here = store.mlflow_artifacts.as_uri()
    query = sqlalchemy.text("SELECT experiment_id, name, artifact_location FROM experiments")
    for number, name, old in connection.execute(query).all():
        if experiment not in (None, name) or old == here or not _was_this_stores(old or "", store, uri):
            continue
        for table, column in _PATH_COLUMNS.items():
            update = f"UPDATE {table} SET {column} = replace({column}, :old, :here) WHERE experiment_id = :number"
            connection.execute(sqlalchemy.text(update), {"old": old, "here": here, "number": number})


def _move_registered_models(connection: sqlalchemy.Connection, store: Store, uri: str) -> None:
    """A registered model belongs to no experiment. It is this store's if the store has its files."""
    folder = store.mlflow_artifacts
    for column in _PATH_COLUMNS_OF_VERSIONS:
        query = sqlalchemy.text(f"SELECT DISTINCT {column} FROM model_versions WHERE {column} LIKE 'file:%'")
        for old in connection.execute(query).scalars().all():
            old_store, _, inner = old.rpartition(f"/{folder.name}/")
            new = f"{folder.as_uri()}/{inner}"
            if new != old and _was_this_stores(f"{old_store}/{folder.name}", store, uri) and _exists(new):
                update = sqlalchemy.text(f"UPDATE model_versions SET {column} = :new WHERE {column} = :old")
                connection.execute(update, {"old": old, "new": new})


def follow_store(store: Store, uri: str, experiment: str | None = None) -> None:
    """Correct the paths in the database at `uri`: of the registered models, and of one experiment or all."""
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).begin() as connection:
        _move_experiments(connection, store, uri, experiment)
        _move_registered_models(connection, store, uri)
