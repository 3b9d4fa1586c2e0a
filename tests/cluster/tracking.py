"""Run the tests of MLflow's runs, models and pages on a real PostgreSQL, and on an MLflow server with a login.

    pip install --constraint constraints.txt psycopg2-binary 'mlflow[auth]'
    python -m tests.cluster.tracking [postgresql] [login] [OPTIONS OF PYTEST]

It needs PostgreSQL's programs, on PATH or where Debian puts them. Both services listen on loopback alone, keep their
files in a temporary folder, and end with this command.
"""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg2
import requests

import orchestrator.backends  # noqa: F401  (its settings must precede any import of MLflow)
from tests.cluster.testbed import Server, TrackingServer, free_ports, wait_until
from tests.environment import confine
from tests.mlflow_support import SERVICE_VARIABLE
from tests.support import ROOT, treesweep

TESTS = [f"tests/orchestrator/backends/test_mlflow_{name}.py" for name in ("table", "pages")]
# As a user would type it into a URI, with characters that have a meaning there.
PASSWORD = f"p{secrets.token_hex(6)}/@?#{secrets.token_hex(6)}"
# Without the cache, the server hashes the password for every request, which takes a third of a second.
AUTH_SETTINGS = """\
[mlflow]
default_permission = READ
database_uri = sqlite:///auth.db
admin_username = admin
auth_cache_ttl_seconds = 3600
"""


def program(name):
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    path = shutil.which(name, path=os.pathsep.join(folders)) or sys.exit(f"{name} was not found: install PostgreSQL")
    # PostgreSQL refuses to run as root.
    return ["unshare", "--map-user=1000", "--map-group=1000", path] if os.geteuid() == 0 else [path]


def accepts(port):
    try:
        psycopg2.connect(host="127.0.0.1", port=port, user="me", password=PASSWORD, dbname="postgres").close()
    except psycopg2.OperationalError:
        return False
    return True


@contextmanager
def postgresql(folder):
    (folder / "password").write_text(PASSWORD)
    login = ["--username=me", "--auth=scram-sha-256", f"--pwfile={folder / 'password'}"]
    subprocess.run(
        [*program("initdb"), "--no-sync", "--encoding=UTF8", *login, folder / "data"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    (port,) = free_ports(1)
    server = Server(folder, [*program("postgres"), "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", ""])
    server.port = port
    with server:
        server.wait()
        wait_until(lambda: accepts(port), "PostgreSQL")
        yield f"postgresql+psycopg2://me:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def login(folder):
    """The tests log in as an ordinary user, and not as the administrator."""
    administrator = ("admin", secrets.token_hex(16))
    (folder / "auth.ini").write_text(AUTH_SETTINGS)
    os.environ["MLFLOW_AUTH_CONFIG_PATH"] = str(folder / "auth.ini")
    os.environ["MLFLOW_AUTH_ADMIN_PASSWORD"] = administrator[1]
    os.environ["MLFLOW_FLASK_SERVER_SECRET_KEY"] = secrets.token_hex(16)
    server = TrackingServer(folder)
    server.command += ["--app-name", "basic-auth"]
    with server, requests.Session() as session:
        server.wait()
        session.trust_env = False  # no proxy
        user = {"username": "me", "password": PASSWORD}
        session.post(f"{server.url}/api/2.0/mlflow/users/create", json=user, auth=administrator).raise_for_status()
        yield f"http://me:{PASSWORD}@127.0.0.1:{server.port}"


SERVICES = {"postgresql": postgresql, "login": login}


def check_a_wrong_password(uri):
    """It is refused before anything is trained, and is not shown."""
    wrong = uri.replace(PASSWORD, "Qz7/@Jx9")
    with tempfile.TemporaryDirectory() as folder:
        printed = treesweep("sweep", "grid=baselines", f"tracking_uri={wrong}", cwd=folder, expect=2)
        assert not Path(folder, "runs/trials").exists()
    print(printed.stderr.splitlines()[-1])
    assert not re.search("Qz7|Jx9", printed.stdout + printed.stderr)


def main(arguments):
    confine()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the services end too
    chosen = [name for name in SERVICES if name in arguments] or list(SERVICES)
    options = [argument for argument in arguments if argument not in SERVICES]
    failed = []
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder, SERVICES[name](Path(folder)) as uri:
            print(f"The tests, with {name}:", flush=True)
            check_a_wrong_password(uri)
            command = [sys.executable, "-m", "pytest", *TESTS, *options]
            if subprocess.run(command, cwd=ROOT, env=os.environ | {SERVICE_VARIABLE: uri}).returncode:
                failed.append(name)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
