"""Run MLflow's own server over a store's database."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from mlflow import MlflowClient
from sqlalchemy.exc import SQLAlchemyError

from data_pipelines.errors import InputError, one_line
from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.relocation import follow_store
from orchestrator.backends.mlflow.views import VIEWS, view_link
from orchestrator.console import warn
from orchestrator.store.layout import Store

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_SECONDS_TO_STOP = 10


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def wait(self, *, until_ready: bool = False) -> None:
        while self.process.poll() is None:
            if until_ready:
                with suppress(OSError), socket.create_connection((_HOST, self.port), timeout=1):
                    return
            time.sleep(0.2)
        self.log.seek(0)
        raise InputError(f"MLflow's server stopped:\n{self.log.read()[-2000:].decode(errors='replace')}")


def _free_port(wanted: int | None) -> int:
    cause: object = None
    for port in (_USUAL_PORT, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((_HOST, port)) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError) as error:
            cause = error
    raise InputError(f"--port {wanted}: cannot listen there ({cause})")


@contextmanager
def serve(store: Store, port: int | None) -> Iterator[Server]:
    port = _free_port(port)
    try:
        follow_store(store, database_uri(store))
    except SQLAlchemyError as error:
        warn(f"the store has moved, and its artifacts may not show: {one_line(error)}")
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", database_uri(store)]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1", "--app-name", "treesweep"]
    with tempfile.TemporaryFile() as log:
        # A group of its own, so that the server's workers can be ended with it.
        process = subprocess.Popen(command, cwd=store.on_disk, stdout=log, stderr=log, process_group=0)
        try:
            server = Server(port, process, log)
            server.wait(until_ready=True)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def links(store: Store, url: str) -> Iterator[tuple[str, str]]:
    """Yield the title and link of each sweep's views, the newest sweep first."""
    for experiment in MlflowClient(database_uri(store)).search_experiments(order_by=["creation_time DESC"]):
        if experiment.experiment_id != "0":  # MLflow's own, empty one
            for view in VIEWS:
                yield f"{experiment.name}, {view}", view_link(url, experiment.experiment_id, view)
