"""Ends what a local Ray leaves running. Its agents outlive it by a minute if the driver is killed or stops it early.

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

# Often while Ray starts its agents, and then seldom: its workers end without help.
_SECONDS_BETWEEN_LOOKS = (*[1.0] * 15, 2.0, 4.0, 8.0, 15.0)
_SECONDS_TO_END = 5.0


@contextmanager
def cleaning_up(scratch: str) -> Iterator[None]:
    """When the block or this process ends, so do the processes that Ray started within it, and `scratch` goes."""
    command = [sys.executable, "-P", __file__, scratch]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True):
        yield


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _of_ray(driver: psutil.Process, scratch: str) -> set[psutil.Process]:
    """They are known by their HOME. Workers write over theirs, and are known by their parents."""
    found = set()
    with suppress(psutil.Error):
        for child in driver.children():
            with suppress(psutil.Error):
                if child.environ().get("HOME") == scratch:
                    found |= {child, *child.children(recursive=True)}
    return found


def _watch(scratch: str) -> None:
    driver, known = psutil.Process().parent(), set[psutil.Process]()
    waiting = threading.Thread(target=sys.stdin.read)
    waiting.start()
    pauses = chain(_SECONDS_BETWEEN_LOOKS, repeat(60.0))
    while waiting.is_alive():
        known = set(filter(_is_running, known)) | _of_ray(driver, scratch)
        waiting.join(next(pauses))
    # One that began since the last look has lost its parent, but still has its HOME.
    known |= {own for own in psutil.process_iter(["environ"]) if (own.info["environ"] or {}).get("HOME") == scratch}
    for process in known:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + _SECONDS_TO_END
    while any(map(_is_running, known)) and time.monotonic() < deadline:
        time.sleep(0.02)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
