"""Select, score, mirror and write the results, on a thread, so that Ray and its workers never wait for that.

MLflow, matplotlib and torch are imported on that thread too, while the workers start.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self, TypeVar

from data_pipelines.storage.remote import Location
from orchestrator.console import warn
from orchestrator.results.pipeline import compare_rows, select_and_score
from orchestrator.results.rows import Result
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.run.live_curves import LiveCurves
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Claims
from orchestrator.store.pruning import prune_trials
from orchestrator.store.trial_lists import TrialList

if TYPE_CHECKING:
    from orchestrator.backends.mlflow.mirror import Mirror

_SECONDS_BETWEEN_LISTS = 5
_SECONDS_BETWEEN_CURVES = 2
# Imports would hold the interpreter's lock while Tune launches the workers.
_SECONDS_FOR_TUNE = 1
_Value = TypeVar("_Value")


class Reporter:
    def __init__(self, sweep: Sweep, claims: Claims, trial_list: TrialList) -> None:
        self._sweep = sweep
        self._claims = claims
        self._trial_list = trial_list
        self._tasks = tasks_of(sweep)
        self.curves = LiveCurves(sweep, self._tasks)
        self._results: dict[str, Result] = {}
        self._selected: dict[str, int] = {}
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._next_list = self._next_curves = 0.0
        self._mirror: Mirror | None = None
        self._has_ended = False

    def __enter__(self) -> Self:
        self._write_list()
        # Not an executor, whose thread would let a server that hangs hold up Ctrl-C.
        threading.Thread(target=self._serve, daemon=True).start()
        if self._sweep.spec.settings.tracking_uri:
            self._submit(self._connect).result()  # a wrong one is refused before training
        return self

    def __exit__(self, stopped_by: object, *_: object) -> None:
        self._has_ended = True
        mirror = self._mirror
        if stopped_by and mirror:
            wait([self._submit(lambda: mirror.update_live(lambda runs: runs.stop()))], _SECONDS_BETWEEN_CURVES)
        self._jobs.put(None)

    def _connect(self) -> "Mirror":
        from orchestrator.backends.mlflow.mirror import Mirror

        self._mirror = self._mirror or Mirror(self._sweep, self._claims)
        return self._mirror

    @property
    def mirror(self) -> "Mirror":
        return self._mirror or self._submit(self._connect).result()

    def training_begins(self) -> None:
        def get_ready() -> None:
            time.sleep(_SECONDS_FOR_TUNE)
            from orchestrator.workload.disk_space import lack_of_space

            lack = lack_of_space(self._sweep)
            if lack and not self._has_ended:
                warn(lack)
            self._connect()
            import_module("orchestrator.reports.files")

        self._submit(get_ready)

    def _serve(self) -> None:
        while True:
            with suppress(Empty):
                entry = self._jobs.get(timeout=_SECONDS_BETWEEN_CURVES)
                if not entry:
                    return
                try:
                    entry[0].set_result(entry[1]())
                except Exception as error:
                    entry[0].set_exception(error)
            reports = self.curves.take(without=self._results) if time.monotonic() > self._next_curves else None
            if reports:
                with suppress(Exception):  # this thread must live, and the results bring what was missed
                    self._connect().update_live(partial(self.curves.send, reports))
                self._next_curves = time.monotonic() + _SECONDS_BETWEEN_CURVES

    def _submit(self, job: Callable[[], _Value]) -> Future[_Value]:
        future: Future[_Value] = Future()
        self._jobs.put((future, job))
        return future

    def _score(self, name: str) -> Result:
        if name not in self._results:
            self._results[name] = result = select_and_score(self._sweep, self._tasks, self._sweep.plan[name])
            if not result.missing:
                self._selected |= {seed.trial.label: seed.epoch for seed in result.finished}
            self._connect().log(result)
            if self._sweep.spec.settings.prune:
                self._prune(self._sweep.plan[name])
            elif time.monotonic() > self._next_list:
                self._write_list()
        return self._results[name]

    def _prune(self, trials: Iterable[Trial]) -> None:
        self._write_list()  # it tells which epochs are selected
        prune_trials(self._sweep.store, self._sweep.spec.settings.name, {trial.id for trial in trials})

    def stage_ended(self, trial: Trial) -> None:
        if self._sweep.spec.settings.prune:
            self._submit(partial(self._prune, [trial]))

    def _write_list(self, *, results_written: bool = False) -> None:
        self._next_list = time.monotonic() + _SECONDS_BETWEEN_LISTS
        self._trial_list.results_written = results_written
        self._trial_list.write(self._sweep.store, self._sweep.spec.settings.name, self._selected)

    def completed(self, name: str) -> None:
        """Score a configuration whose trials have ended. A damaged file stops nothing here: `results` raises it."""
        self._submit(partial(self._score, name))

    def results(self) -> list[Result]:
        return self._submit(lambda: list(map(self._score, self._sweep.plan))).result()

    def forget(self, names: Iterable[str]) -> None:
        """Drop the results of configurations whose trials are to be trained again. Call `results` first."""
        for name in names:
            for seed in self._results.pop(name).finished:
                self._selected.pop(seed.trial.label, None)
        self._write_list()

    def write(self, results: Sequence[Result]) -> Future[tuple[list[Table], Location]]:
        def job() -> tuple[list[Table], Location]:
            from orchestrator.reports.files import write_results

            with self._claims.holding(f"sweeps/{self._sweep.spec.settings.name}"):
                tables, folder = write_results(compare_rows(self._sweep, self._tasks, results))
                self._write_list(results_written=True)
            self._connect().finish(folder)
            return tables, folder

        return self._submit(job)
