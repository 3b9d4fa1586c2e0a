"""`treesweep ui`: MLflow's interface for a store, on loopback."""

import sys
import time
from argparse import Namespace
from contextlib import redirect_stdout, suppress

from data_pipelines.errors import Damaged, InputError, redacted
from orchestrator.backends.mlflow.location import is_database, is_whole_database, with_escaped_login
from orchestrator.backends.mlflow.server import Server, serve
from orchestrator.console import say, warn
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store
from orchestrator.store.locations import open_store

_SECONDS_BETWEEN_LOOKS = 1


def _make_database(store: Store) -> None:
    from orchestrator.backends.mlflow.connection import create_database
    from orchestrator.commands.sync import sync_store

    say(f"Making {store.mlflow_database} from the store...")
    with Claims(store) as claims, claims.holding("mlflow"):
        if not store.mlflow_database.exists():  # a sweep that has just begun may have made it
            create_database(store)
    with redirect_stdout(sys.stderr):  # standard output is for the links
        sync_store(store)


def _check_own_database(store: Store) -> None:
    if not store.mlflow_database.exists():
        _make_database(store)
    if not is_whole_database(store.mlflow_database):
        raise Damaged(store.mlflow_database, "SQLite cannot read it")


def _check_other_database(uri: str) -> None:
    from orchestrator.backends.mlflow.connection import client_for, describe_fault

    if not is_database(uri):
        raise InputError(f"--tracking-uri {redacted(uri)}: expected a database. A server has pages of its own")
    try:
        client_for(uri)
    except Exception as error:  # each driver has its own
        raise InputError(f"--tracking-uri {redacted(uri)}: {describe_fault(error, uri)}") from None


def _watch(server: Server) -> None:
    """Print the links of each sweep as it appears, and say so if the store goes away."""
    printed: set[str] = set()
    last_fault = None
    while True:
        if status := server.status():
            for title, link in status.links.items():
                if link not in printed:
                    print(f"{title}: {link}", flush=True)
            printed.update(status.links.values())
            if status.fault and status.fault != last_fault:
                warn(status.fault)
            last_fault = status.fault
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def run(arguments: Namespace) -> int:
    store, _ = open_store(arguments.out)
    uri = with_escaped_login(arguments.tracking_uri) if arguments.tracking_uri else None
    if uri:
        _check_other_database(uri)
    else:
        _check_own_database(store)
    with serve(store, arguments.port, uri) as server, suppress(KeyboardInterrupt):
        say(f"{server.url} lists the sweeps, as they appear. Press Ctrl-C to stop.")
        _watch(server)
    return 0
