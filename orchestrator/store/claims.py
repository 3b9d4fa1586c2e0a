"""How the commands that work on one store know of each other, and keep off each other's work.

A bucket has no locks. So each command keeps one file that lists what it has claimed: it writes a claim first, then
reads the others' files, and withdraws if one of them has the same. Of two that claim at once, at least one sees the
other. A claim lapses with its command.
"""

import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Self

import psutil
from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError
from data_pipelines.storage.files import digest, files_in, read_json, write_atomically
from orchestrator.store.layout import Store

HEARTBEAT_SECONDS = 5.0
LAPSE_SECONDS = 60.0


class Activity(BaseModel):
    training: list[str] = []
    """The ids of the trials that are on a worker."""
    seconds_left: float | None = None


class Heartbeat(BaseModel):
    sweep: str | None
    host: str
    pid: int
    machine: str
    claims: list[str]
    activity: Activity


@cache
def _this_machine() -> str:
    """Return a key that is equal for two processes if a process id means the same to both."""
    with suppress(OSError):
        return digest(Path("/proc/sys/kernel/random/boot_id").read_text(), str(Path("/proc/self/ns/pid").readlink()))
    return socket.gethostname()


def _has_ended(heartbeat: Heartbeat) -> bool:
    try:
        return heartbeat.machine == _this_machine() and psutil.Process(heartbeat.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def read_heartbeats(store: Store, skip: str | None = None) -> Iterator[tuple[str, Heartbeat, bool]]:
    """Yield the file name and heartbeat of each other command, and whether that command is alive."""
    files = files_in(store.running)
    # Our own file tells the time by the store's clock, which the machines' need not match.
    now = files[skip].modified if skip and skip in files else time.time()
    for name in (name for name in files if name != skip and not name.startswith(".")):
        with suppress(InputError, ValidationError):  # that command has just exited
            heartbeat = Heartbeat.model_validate(read_json(store.running / name))
            yield name, heartbeat, now - files[name].modified < LAPSE_SECONDS and not _has_ended(heartbeat)


class Claims:
    """This command's claims, published in a heartbeat while the context is open. Any thread may use it."""

    def __init__(self, store: Store, sweep: str | None = None) -> None:
        self._store = store
        self._sweep = sweep
        self.file = store.running / f"{uuid.uuid4().hex}.json"
        self.activity: Callable[[], Activity] = Activity
        self._claims: set[str] = set()
        self._writing = threading.Lock()
        self._left = threading.Event()

    def __enter__(self) -> Self:
        self._publish()
        for name, heartbeat, alive in read_heartbeats(self._store, self.file.name):
            if not alive and heartbeat.sweep in (None, self._sweep):
                (self._store.running / name).unlink(missing_ok=True)
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        # On a thread, so that a bucket that is down cannot hold up the exit. The heartbeat then lapses.
        leaving = threading.Thread(target=self._withdraw, daemon=True)
        leaving.start()
        leaving.join(HEARTBEAT_SECONDS)

    def _withdraw(self) -> None:
        with self._writing, suppress(OSError):
            self.file.unlink(missing_ok=True)

    def _beat(self) -> None:
        while not self._left.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # the next claim meets the same error, and reports it
                self._publish()

    def _publish(self) -> None:
        with self._writing:
            heartbeat = Heartbeat(
                sweep=self._sweep,
                host=socket.gethostname(),
                pid=os.getpid(),
                machine=_this_machine(),
                claims=sorted(self._claims.copy()),
                activity=self.activity(),
            )
            if not self._left.is_set():
                write_atomically(self.file, heartbeat.model_dump_json())

    def claimed_elsewhere(self) -> set[str]:
        others = read_heartbeats(self._store, self.file.name)
        return {claim for _, heartbeat, alive in others if alive for claim in heartbeat.claims}

    def claim(self, keys: Collection[str]) -> set[str]:
        """Claim the keys, and return those that no other command holds."""
        self._claims.update(keys)
        self._publish()
        if refused := self.claimed_elsewhere().intersection(keys):
            self.release(refused)
            self._publish()
        return set(keys) - refused

    def release(self, keys: Collection[str]) -> None:
        """Give up claims. Other commands learn of it with the next heartbeat or claim."""
        self._claims.difference_update(keys)

    @contextmanager
    def holding(self, key: str) -> Iterator[None]:
        """Wait until `key` can be claimed, and hold it for a short block."""
        while not self.claim([key]):
            time.sleep(random.uniform(0.1, 1))
        try:
            yield
        finally:
            self.release([key])
        self._publish()
