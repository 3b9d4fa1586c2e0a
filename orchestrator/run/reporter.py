"""Select, score, mirror and write the results, on a thread, so that Ray and its workers never wait for that."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from data_pipelines.remote import Location
from orchestrator.backends.mlflow.mirror import Mirror
from orchestrator.results.assessors import assessor_for
from orchestrator.results.outcome import Outcome
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table
from orchestrator.store.claims import Claims
from orchestrator.store.trial_lists import TrialList

_SECONDS_BETWEEN_ROSTERS = 5
_Result = TypeVar("_Result")


class Reporter:
    def __init__(self, sweep: Sweep, claims: Claims, roster: TrialList) -> None:
        self._sweep, self._claims, self._roster = sweep, claims, roster
        self._assessor = assessor_for(sweep)
        self._concluded: dict[str, Outcome] = {}
        self._selected: dict[str, int] = {}
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._next_roster = 0.0

    def __enter__(self) -> Self:
        self._write_roster()
        # Not an executor, whose thread would let a server that hangs hold up Ctrl-C.
        threading.Thread(target=self._serve, daemon=True).start()
        self._mirror = self._submit(partial(Mirror, self._sweep, self._claims))
        if self._sweep.spec.settings.tracking_uri:
            self._mirror.result()  # a wrong one is refused before training
        return self

    def __exit__(self, *_: object) -> None:
        self._tasks.put(None)

    @property
    def mirror(self) -> Mirror:
        return self._mirror.result()

    def _serve(self) -> None:
        for future, task in iter(self._tasks.get, None):
            try:
                future.set_result(task())
            except Exception as error:
                future.set_exception(error)

    def _submit(self, task: Callable[[], _Result]) -> Future[_Result]:
        future: Future[_Result] = Future()
        self._tasks.put((future, task))
        return future

    def _conclude(self, name: str) -> Outcome:
        if name not in self._concluded:
            self._concluded[name] = outcome = self._assessor.conclude(self._sweep.plan[name])
            if not outcome.missing:
                self._selected |= {seed.trial.label: seed.epoch for seed in outcome.seeds}
            self.mirror.log(outcome)
            if time.monotonic() > self._next_roster:
                self._write_roster()
        return self._concluded[name]

    def _write_roster(self, *, results_written: bool = False) -> None:
        self._next_roster = time.monotonic() + _SECONDS_BETWEEN_ROSTERS
        self._roster.results_written = results_written
        self._roster.write(self._sweep.store, self._sweep.spec.settings.name, self._selected)

    def completed(self, name: str) -> None:
        """A damaged file must not stop the other trials. It is met again, and reported, by `outcomes`."""
        self._submit(partial(self._conclude, name))

    def outcomes(self) -> list[Outcome]:
        return self._submit(lambda: list(map(self._conclude, self._sweep.plan))).result()

    def forget(self, names: Iterable[str]) -> None:
        """After `outcomes`, for those whose trials are to be trained again."""
        for name in names:
            for seed in self._concluded.pop(name).seeds:
                self._selected.pop(seed.trial.label, None)
        self._write_roster()

    def write(self, outcomes: Sequence[Outcome]) -> Future[tuple[list[Table], Location]]:
        def task() -> tuple[list[Table], Location]:
            with self._claims.holding(f"sweeps/{self._sweep.spec.settings.name}"):
                tables, folder = self._assessor.write(outcomes)
                self._write_roster(results_written=True)
            self.mirror.finish(folder)
            return tables, folder

        return self._submit(task)
