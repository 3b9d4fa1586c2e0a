"""Adapters for the released ways to run a sweep and mirror it, which take and give outcomes. They import MLflow."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from data_pipelines.remote import Location
from orchestrator._released.outcomes import Outcome, as_outcome, as_result, as_results
from orchestrator.backends.mlflow import contents, mirror, models
from orchestrator.reports.formats import written
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.run import reporter, sweep
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Claims
from orchestrator.store.trial_lists import TrialList


class OutcomeRuns(contents.ResultRuns):
    def __init__(self, workload: Sweep, outcome: Outcome) -> None:
        super().__init__(workload, as_result(outcome))


def put_models(client: Any, experiment_id: str, run_id: str, workload: Sweep, outcome: Outcome) -> dict[str, str]:
    return models.put_models(client, experiment_id, run_id, workload, as_result(outcome))


class Mirror(mirror.Mirror):
    def __init__(self, workload: Sweep, presence: Claims | None = None) -> None:
        super().__init__(workload, presence)

    def log(self, outcome: Any) -> None:
        super().log(as_result(outcome) if isinstance(outcome, Outcome) else outcome)


def _taking_outcomes(current: mirror.Mirror) -> mirror.Mirror:
    current.__class__ = Mirror
    return current


class Reporter(reporter.Reporter):
    def __init__(self, workload: Sweep, presence: Claims, roster: TrialList) -> None:
        super().__init__(workload, presence, roster)

    @property
    def mirror(self) -> Any:
        return _taking_outcomes(super().mirror)

    def outcomes(self) -> list[Outcome]:
        return list(map(as_outcome, self.results()))

    def write(self, outcomes: Sequence[Any]) -> Future[tuple[list[Table], Location]]:
        writing = super().write(as_results(outcomes))
        return self._submit(lambda: (list(map(written, writing.result()[0])), writing.result()[1]))


@dataclass(frozen=True)
class Finished:
    outcomes: Sequence[Outcome]
    tables: Sequence[Table]
    folder: Location
    mirror: mirror.Mirror
    workload: Sweep


def run_sweep(workload: Sweep, progress: Mapping[Trial, int]) -> Finished:
    done = sweep.run_sweep(workload, progress)
    outcomes, tables = list(map(as_outcome, done.results)), list(map(written, done.tables))
    return Finished(outcomes, tables, done.folder, _taking_outcomes(done.mirror), done.sweep)
