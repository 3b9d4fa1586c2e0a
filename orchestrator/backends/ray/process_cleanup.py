"""End what a local Ray leaves running. Its agents outlive it by a minute if the driver is killed or stops it early.

This file is also the program that does so, so it imports nothing of ours.
"""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat

import psutil

# Poll often while Ray starts its agents, and then seldom: its workers end without help.
_POLL_SECONDS = (*[1.0] * 15, 2.0, 4.0, 8.0, 15.0)
_SECONDS_TO_END = 5.0


@contextmanager
def cleaning_up(scratch: str) -> Iterator[None]:
    """When the block or this process ends, kill the processes that Ray started in it, and delete `scratch`."""
    command = [sys.executable, "-P", __file__, scratch]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _ray_processes(driver: psutil.Process, scratch: str) -> set[psutil.Process]:
    """Find Ray's processes by their HOME. Workers overwrite theirs, so they are found through their parents."""
    processes = set()
    with suppress(psutil.Error):
        for child in driver.children():
            with suppress(psutil.Error):
                if child.environ().get("HOME") == scratch:
                    processes |= {child, *child.children(recursive=True)}
    return processes


def _watch(scratch: str) -> None:
    driver = psutil.Process().parent()
    known = set[psutil.Process]()
    waiting = threading.Thread(target=sys.stdin.read)
    waiting.start()
    pauses = chain(_POLL_SECONDS, repeat(60.0))
    while waiting.is_alive():
        known = set(filter(_is_running, known)) | _ray_processes(driver, scratch)
        waiting.join(next(pauses))
    # A process that began since the last poll has lost its parent, but still has its HOME.
    known |= {proc for proc in psutil.process_iter(["environ"]) if (proc.info["environ"] or {}).get("HOME") == scratch}
    for process in known:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + _SECONDS_TO_END
    while any(map(_is_running, known)) and time.monotonic() < deadline:
        time.sleep(0.02)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
