"""`treesweep ui`: MLflow's interface for a store, on loopback."""

import shlex
from argparse import Namespace
from contextlib import suppress

from data_pipelines.errors import Damaged, InputError
from orchestrator.backends.mlflow.location import is_whole_database
from orchestrator.console import say
from orchestrator.store.locations import open_store


def run(arguments: Namespace) -> int:
    store, _ = open_store(arguments.out)
    if not store.mlflow_database.exists():
        remedy = f"treesweep sync {shlex.quote(str(store.root))}"
        raise InputError(f"{store.mlflow_database}: no such file. `{remedy}` makes it from the store")
    if not is_whole_database(store.mlflow_database):
        raise Damaged(store.mlflow_database, "SQLite cannot read it")
    from orchestrator.backends.mlflow.server import links, serve

    with serve(store, arguments.port) as server:
        for title, link in links(store, server.url):
            print(f"{title}: {link}", flush=True)
        say("Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.wait()
    return 0
