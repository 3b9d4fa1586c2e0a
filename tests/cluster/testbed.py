"""Real servers on loopback, to run a sweep against and to kill: Ray nodes, MLflow, and SeaweedFS as an S3 server."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from pyarrow.fs import FileSystem

from tests.sandbox import has_namespaces
from tests.support import ROOT

WEED = shutil.which("weed", path=os.pathsep.join([str(ROOT / ".venv/tools/bin"), os.environ["PATH"]]))
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": "test" * 16,
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Ray would take half a minute to miss a node.
    "RAY_health_check_period_ms": "1000",
}
_TITLES = ("ray::Worker", "ray::ResourceTrainable")


def free_ports(count):
    """Below the range that the system hands out, so that a port is still free when its server comes back."""
    found = []
    for port in range(20000 + os.getpid() % 500 * 20, 32000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _taken:
                _taken.add(port)
                found.append(port)
        if len(found) == count:
            return found
    raise OSError("no free ports")


_taken = set()


def wait_until(condition, what, seconds=180, pause=0.05):
    deadline = time.monotonic() + seconds
    found = condition()
    while not found:
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        found = condition()
    return found


def family_of(child):
    """Return a `Popen`'s process and its descendants. Once it has ended there are none: its id may be another's."""
    if child.poll() is not None:
        return []
    process = psutil.Process(child.pid)
    return [process, *process.children(recursive=True)]


class Service:
    """Processes that can all be killed at once, and started again."""

    def __init__(self, folder, command):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.command = command
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, **options):
        with (self.folder / "log").open("a") as log:
            paths = {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(self.folder / "cache")}
            options = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "text": True} | options
            self.process = subprocess.Popen(
                list(map(str, self.command)), cwd=self.folder, env=os.environ | ENVIRONMENT | paths, **options
            )

    def kill(self):
        if not self.process:
            return
        for process in family_of(self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()


class Server(Service):
    host = "127.0.0.1"
    port = 0

    def answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        with suppress(OSError), socket.create_connection((self.host, self.port)):
            return True

    def wait(self):
        wait_until(self.answers, self.command[0])
        return self


class ObjectServer(Server):
    def __init__(self, folder, host="127.0.0.1"):
        self.host = host
        kinds = [f"-{kind}.port{grpc}" for kind in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
        ports = free_ports(len(kinds))
        self.port = ports[0]
        command = [WEED, "server", "-s3", "-dir=.", f"-ip={host}", "-master.telemetry=false", "-master.peers=none"]
        command += ["-master.resumeState=false", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3.port.iceberg=0"]
        command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        super().__init__(folder, [*command, *(f"{kind}={port}" for kind, port in zip(kinds, ports, strict=True))])

    def uri(self, path):
        return f"s3://{path}?endpoint_override={self.host}:{self.port}&scheme=http&region=us-east-1"

    def create_bucket(self, name):
        FileSystem.from_uri(f"{self.uri(name)}&allow_bucket_creation=true")[0].create_dir(name)

    def returns_what_it_is_given(self, bucket):
        filesystem, path = FileSystem.from_uri(self.uri(f"{bucket}/probe"))
        with filesystem.open_output_stream(path) as file:
            file.write(b"probe" * 100)
        with suppress(OSError), filesystem.open_input_stream(path) as file:
            return file.read() == b"probe" * 100
        return False


class TrackingServer(Server):
    def __init__(self, folder):
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", "sqlite:///mlflow.db"]
        super().__init__(folder, [*command, "--host", "127.0.0.1", "--port", self.port, "--workers", 1])


class RayNode(Service):
    def __init__(self, folder, cpus, *, head=None, blind_to=None):
        """`blind_to` is a folder that this node does not share."""
        command = [sys.executable, "-m", "tests.cluster.node", cpus, *([head.address] if head else [])]
        if blind_to and has_namespaces():
            hide = 'mount -t tmpfs none "$0" && exec "$@"'
            command = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, blind_to, *command]
        super().__init__(folder, command)

    def start(self):
        super().start(stdout=subprocess.PIPE)
        self.address = self.process.stdout.readline().strip()
        assert self.address, (self.folder / "log").read_text()[-2000:]

    def workers(self):
        found = []
        for process in family_of(self.process):
            with suppress(psutil.Error):
                found += [process] if "".join(process.cmdline()).startswith(_TITLES) else []
        return found
