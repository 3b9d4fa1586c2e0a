"""Where MLflow's runs are kept."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from data_pipelines.errors import InputError
from orchestrator.store.layout import Store

# The login ends at the first @ after which the rest is a well-formed address, since an option may hold an @ too.
_WITH_LOGIN = re.compile(
    r"(?P<scheme>[\w+.-]+://)(?P<user>[^/:\[]*):(?P<password>.*?)@(?P<address>[^@?]*(?:\?\w+=.*)?)", re.DOTALL
)
_WITHOUT_LOGIN = re.compile(r"[\w+.-]+://[\w.-]+:\d+/[^@?]*\?\w+=.*")


def database_uri(store: Store) -> str:
    return "sqlite:///" + re.sub(r"[%?#]", lambda match: quote(match[0]), str(store.mlflow_database))


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri))


def with_escaped_login(uri: str) -> str:
    """Percent-encode a URI's login. Libraries would take a part of a raw password for the host, and print it."""
    if "://" not in uri and re.match(r"[^/:]+:.*@", uri):
        raise InputError("a tracking URI with a password begins with its scheme, as in https://USER:PASSWORD@HOST")
    parts = _WITH_LOGIN.fullmatch(uri)
    if not parts or _WITHOUT_LOGIN.fullmatch(uri):
        return uri
    if uri.lower().startswith("http") and re.match(r"\d+/", parts["password"]):
        raise InputError(
            "the tracking URI can be read with a password or with a port. "
            "Write %2F for a / in its password, or %40 for an @ in its path"
        )
    user = quote(unquote_to_bytes(parts["user"]), safe="")
    password = quote(unquote_to_bytes(parts["password"]), safe="")
    return f"{parts['scheme']}{user}:{password}@{parts['address']}"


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
        return len(client_for(with_escaped_login(uri)).search_runs([experiment_id], max_results=50_000))
    except Exception:
        return None
