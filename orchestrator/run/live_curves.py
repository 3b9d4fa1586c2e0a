"""Collect what trials report as they train, and pass it on to MLflow every few seconds."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from data_pipelines.errors import InputError
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import Tasks, reported_trees
from orchestrator.spec.plan import Trial

if TYPE_CHECKING:
    from orchestrator.backends.mlflow.live import LiveRuns

RECENT_LOSS = "recent_loss"


class _Report(NamedTuple):
    trial: Trial
    epoch: int | None
    metrics: Mapping[str, float]
    status: str | None = None


class LiveCurves:
    """Tune's thread reports, and the reporter's sends. A stage that is no row has no run, and is left out."""

    def __init__(self, sweep: Sweep, tasks: Tasks) -> None:
        self._tasks = reported_trees(tasks)
        self._reports = deque[_Report]()
        self._rows = defaultdict[str, list[Trial]](list)
        for trial in (trial for trials in sweep.plan.values() for trial in trials):
            self._rows[trial.id].append(trial)

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None:
        for row in (row for row in self._rows[trial.id] if epoch <= row.epochs):
            self._reports.append(_Report(row, epoch, metrics, "FINISHED" if epoch == row.epochs else None))

    def stepped(self, trial: Trial, loss: float) -> None:
        self._reports.extend(_Report(row, None, {RECENT_LOSS: loss}) for row in self._rows[trial.id])

    def failed(self, trial: Trial) -> None:
        self._reports.extend(_Report(row, None, {}, "FAILED") for row in self._rows[trial.id])

    def take(self, *, without: Collection[str]) -> list[_Report]:
        """Return the reports since the last call, less those of some configurations."""
        reports = [self._reports.popleft() for _ in range(len(self._reports))]
        return [report for report in reports if report.trial.configuration.name not in without]

    def _values(self, report: _Report) -> Iterator[tuple[str, float]]:
        yield from report.metrics.items()
        for task in self._tasks:
            with suppress(InputError):  # the scoring reports a damaged file
                if report.epoch and task.output.is_given_by(report.trial.configuration.model):
                    yield from task.dev_scores(report.trial, report.epoch).items()

    def send(self, reports: list[_Report], runs: "LiveRuns") -> None:
        from orchestrator.backends.mlflow.live import Point

        runs.send(Point(report.trial, *value, report.epoch) for report in reports for value in self._values(report))
        for report in reports:
            if report.status:
                runs.end(report.trial, report.status)
