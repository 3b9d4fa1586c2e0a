"""`treesweep ui`: MLflow's interface for a store, on loopback."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from data_pipelines.errors import InputError
from orchestrator.console import say
from orchestrator.store import Store


def run(arguments: Namespace) -> int:
    store = Store(Path(arguments.out.removeprefix("out=")).expanduser().resolve())
    if not store.exists() or not store.mlflow_database.exists():
        raise InputError(f"{store.mlflow_database}: no such file. Run a sweep first, or name its out= folder")
    from orchestrator.backends.mlflow_server import links, serve

    with serve(store, arguments.port) as server:
        for title, link in links(store, server.url):
            print(f"{title}: {link}", flush=True)
        say("Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.wait()
    return 0
