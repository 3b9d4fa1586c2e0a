"""Select, score and mirror each configuration as it ends, on a thread, so that no worker waits for it."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Queue
from typing import Self

from orchestrator.backends.mlflow_mirror import Mirror
from orchestrator.presence import Presence
from orchestrator.results.assessors import assessor_for
from orchestrator.results.outcome import Outcome
from orchestrator.roster import Roster
from orchestrator.workload import Workload

_SECONDS_BETWEEN_ROSTERS = 5


class Reporter:
    def __init__(self, workload: Workload, presence: Presence, roster: Roster) -> None:
        self._workload, self._roster = workload, roster
        self.assessor, self.mirror = assessor_for(workload), Mirror(workload, presence)
        self._concluded: dict[str, Outcome] = {}
        self._selected: dict[str, int] = {}
        self._queue: Queue[str | None] = Queue()
        self._next_roster = 0.0

    def __enter__(self) -> Self:
        self.write_roster()
        # A daemon, so that a server that hangs cannot hold up Ctrl-C.
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)

    def _serve(self) -> None:
        while (name := self._queue.get()) is not None:
            # A damaged file must not stop the other trials. It is met again, and reported, by `outcomes`.
            with suppress(Exception):
                self._conclude(name)
                if time.monotonic() > self._next_roster:
                    self.write_roster()
            self._queue.task_done()

    def _conclude(self, name: str) -> Outcome:
        if name not in self._concluded:
            self._concluded[name] = outcome = self.assessor.conclude(self._workload.plan[name])
            if not outcome.missing:
                self._selected |= {seed.trial.label: seed.epoch for seed in outcome.seeds}
            self.mirror.log(outcome)
        return self._concluded[name]

    def write_roster(self, *, results_written: bool = False) -> None:
        self._next_roster = time.monotonic() + _SECONDS_BETWEEN_ROSTERS
        self._roster.results_written = results_written
        self._roster.write(self._workload.store, self._workload.spec.settings.name, self._selected)

    def completed(self, name: str) -> None:
        self._queue.put(name)

    def forget(self, names: Iterable[str]) -> None:
        """Their trials are to be trained again."""
        for name in names:
            for seed in self._concluded.pop(name).seeds:
                self._selected.pop(seed.trial.label, None)
        self.write_roster()

    def outcomes(self) -> list[Outcome]:
        self._queue.join()
        return [self._conclude(name) for name in self._workload.plan]
