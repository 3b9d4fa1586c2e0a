"""The process in which `treesweep.sweep` runs the command."""

import json
import os
import signal
import sys
import threading

from orchestrator.cli import main


def _stop_with_the_caller() -> None:
    """Stop this process when standard input closes, as it does if the caller is killed. The caller writes nothing."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_caller, daemon=True).start()
    private = json.loads(os.environ.pop("TREESWEEP_PRIVATE_ARGUMENTS", "[]"))
    status = main(["sweep", *sys.argv[1:], *private])
    # With failed trials there are results. Python itself exits with 1 after a crash, when there are none.
    sys.exit(0 if status == 1 else status)
