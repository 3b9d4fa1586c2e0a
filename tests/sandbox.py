"""Run a command where it cannot harm the machine: `python -m tests.sandbox COMMAND...`.

In Linux namespaces of its own, it sees only the processes that it starts, has no network but loopback, and mounts
nothing that the machine sees. When it ends, so does all that it started, and its temporary files are deleted.
"""

import functools
import os
import shutil
import signal
import subprocess
import sys
import tempfile

_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount", "--mount-proc", "--fork", "--kill-child"]
# The shell stays, as process 1, to reap the processes whose parents the tests kill.
_INIT = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "-"]


def isolated(*command):
    return [*_UNSHARE, *_INIT, *command]


@functools.cache
def has_namespaces():
    return bool(shutil.which("unshare")) and subprocess.run(isolated("true"), capture_output=True).returncode == 0


def main(command):
    environment = dict(os.environ)
    if has_namespaces():
        command = isolated(*command)
        environment["HF_HUB_OFFLINE"] = "1"  # tests.downloads has fetched the models
    else:
        print("This machine gives no namespaces (unshare and ip), so the command runs without them.", file=sys.stderr)
    # Ctrl-C reaches the command too, and its files must stay until it has ended.
    signal.signal(signal.SIGINT, lambda *_: None)
    # Ray's sockets lie under this folder, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        return subprocess.run(command, env=environment | {"TMPDIR": scratch, "RAY_TMPDIR": scratch}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
