"""Where MLflow's runs are kept."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from orchestrator.store.layout import Store


def database_uri(store: Store) -> str:
    return "sqlite:///" + re.sub(r"[%?#]", lambda match: quote(match[0]), str(store.mlflow_database))


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri))


def _ask(database: Path, query: str, *values: str) -> Any:
    """Return the first value that a query gives, or None if the file cannot answer it."""
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query, values).fetchone()[0]
    except (sqlite3.Error, UnicodeDecodeError):
        return None


def is_whole_database(database: Path) -> bool:
    """Whether SQLite finds the file sound. It checks the structure, and has no checksum of the values."""
    return bool(_ask(database, "PRAGMA integrity_check") == "ok" and _ask(database, "SELECT count(*) FROM experiments"))


def count_runs(store: Store, uri: str | None, experiment_id: str) -> int | None:
    """Count an experiment's runs, or return None. The store's own database is asked without MLflow's slow import."""
    if uri is None:
        query = "SELECT count(*) FROM runs WHERE experiment_id = ? AND lifecycle_stage = 'active'"
        count: int | None = _ask(store.mlflow_database, query, experiment_id)
        return count
    from orchestrator.backends.mlflow.connection import client_for

    try:
        return len(client_for(uri).search_runs([experiment_id], max_results=50_000))
    except Exception:
        return None


def redacted(text: str) -> str:
    """Remove the user name and password from every URI in the text."""
    return re.sub(r"(?i)(?<=[?&])(password|pwd|token)=[^&\s]*", r"\1=...", re.sub(r"(?<=://)[^/\s]*@", "", text))
