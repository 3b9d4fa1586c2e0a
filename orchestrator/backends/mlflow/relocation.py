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


def _was_this_stores(location: str, store: Store, uri: str) -> bool:
    """Whether the store once kept its artifacts there. A shared database also has the folders of other stores."""
    if not location.startswith("file:") or not location.endswith(f"/{store.mlflow_artifacts.name}"):
        return False
    return uri == database_uri(store) or not Path(url2pathname(urlparse(location).path)).exists()


def follow_store(store: Store, uri: str, experiment: str | None = None) -> None:
    """Correct the paths of one experiment in the database at `uri`, or those of all."""
    here = store.mlflow_artifacts.as_uri()
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).begin() as connection:
        query = sqlalchemy.text("SELECT experiment_id, name, artifact_location FROM experiments")
        for number, name, old in connection.execute(query).all():
            if experiment not in (None, name) or old == here or not _was_this_stores(old or "", store, uri):
                continue
            for table, column in _PATH_COLUMNS.items():
                update = f"UPDATE {table} SET {column} = replace({column}, :old, :here) WHERE experiment_id = :number"
                connection.execute(sqlalchemy.text(update), {"old": old, "here": here, "number": number})
