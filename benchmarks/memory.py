"""The memory of a command with all its processes."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil


def sample_memory(command: Sequence[object]) -> Iterator[int]:
    """Run a command, and keep yielding its proportional set size in bytes. Ray's object store counts once."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # a process ended
                root = psutil.Process(process.pid)
                yield sum(member.memory_full_info().pss for member in [root, *root.children(recursive=True)])
            time.sleep(0.5)
    if process.returncode:
        sys.exit("the sweep failed")
