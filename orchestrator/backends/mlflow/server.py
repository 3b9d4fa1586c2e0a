"""Run MLflow's own server over a store's database."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import IO, NamedTuple

from sqlalchemy.exc import SQLAlchemyError

from data_pipelines.errors import InputError, one_line
from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.relocation import follow_store
from orchestrator.console import warn
from orchestrator.store.layout import Store

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_SECONDS_TO_STOP = 10
_SECONDS_TO_ANSWER = 30


class Status(NamedTuple):
    links: dict[str, str]
    """The link of each sweep's views, by title, the newest sweep first."""
    fault: str | None
    """What has happened to the store, if it can no longer be served."""


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]
    log: IO[bytes]

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            self.log.seek(0)
            raise InputError(f"MLflow's server stopped:\n{self.log.read()[-2000:].decode(errors='replace')}")

    def status(self) -> Status | None:
        """Ask the server for its sweeps. Return None if it does not answer yet."""
        self.check_alive()
        # Not urllib, which would go through a proxy that the environment names.
        with closing(HTTPConnection(_HOST, self.port, timeout=_SECONDS_TO_ANSWER)) as connection:
            try:
                connection.request("GET", "/sweeps.json")
                response = connection.getresponse()
                answer = json.load(response)
            except (OSError, HTTPException):
                return None
            except ValueError:
                return Status({}, f"MLflow's server cannot list the sweeps: {response.reason}")
        links = {f"{name}, {view}": self.url + link for name, view, link in answer.get("links", ())}
        return Status(links, answer.get("message"))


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
def serve(store: Store, port: int | None, uri: str | None = None) -> Iterator[Server]:
    """Serve the store's own database, or the one at `uri`."""
    port = _free_port(port)
    store.on_disk.mkdir(parents=True, exist_ok=True)
    uri = uri or database_uri(store)
    try:
        follow_store(store, uri)
    except SQLAlchemyError as error:
        warn(f"the store has moved, and its artifacts may not show: {one_line(error)}")
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--app-name", "treesweep"]
    command += ["--host", _HOST, "--port", str(port), "--workers", "1"]
    # Every user of a machine can read a command line, and the URI may hold a password.
    variables = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri}
    with tempfile.TemporaryFile() as log:
        # A group of its own, so that the server's workers can be ended with it.
        process = subprocess.Popen(command, cwd=store.on_disk, env=variables, stdout=log, stderr=log, process_group=0)
        try:
            server = Server(port, process, log)
            while not server.status():
                time.sleep(0.2)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
