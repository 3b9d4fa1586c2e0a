"""Send the curves of running trials to the runs that their results will later complete."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Metric

from orchestrator.backends.mlflow.contents import ConfigurationRuns
from orchestrator.backends.mlflow.names import legal_name
from orchestrator.backends.mlflow.runs import begin_run, log_points
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import Trial


class Point(NamedTuple):
    trial: Trial
    metric: str
    value: float
    epoch: int | None
    """None for a point within an epoch. Those are numbered as they come."""


@dataclass
class _Child:
    run_id: str
    steps: defaultdict[str, set[int]]
    """The steps that each metric has, from this command or an earlier one."""


class LiveRuns:
    def __init__(
        self, sweep: Sweep, client: MlflowClient, experiment_id: str, alone: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """`alone` keeps other sweeps from creating a run at the same time."""
        self._sweep = sweep
        self._client = client
        self._experiment_id = experiment_id
        self._alone = alone
        self._parents: dict[str, str] = {}
        self._children: dict[Trial, _Child] = {}

    def _child(self, trial: Trial) -> _Child:
        if trial not in self._children:
            client = self._client
            name = trial.configuration.name
            runs = ConfigurationRuns(self._sweep, name)
            with self._alone():
                if name not in self._parents:
                    self._parents[name] = begin_run(client, self._experiment_id, runs.bare_parent()).info.run_id
                run = begin_run(client, self._experiment_id, runs.child(self._parents[name], trial, {}))
            histories = {metric: client.get_metric_history(run.info.run_id, metric) for metric in run.data.metrics}
            steps = {metric: {point.step for point in history} for metric, history in histories.items()}
            self._children[trial] = _Child(run.info.run_id, defaultdict(set, steps))
        return self._children[trial]

    def send(self, points: Iterable[Point]) -> None:
        by_run = defaultdict[str, list[Metric]](list)
        now = int(time.time() * 1000)
        for point in points:
            child = self._child(point.trial)
            metric = legal_name(point.metric)
            steps = child.steps[metric]
            step = len(steps) + 1 if point.epoch is None else point.epoch
            if step not in steps:
                steps.add(step)
                by_run[child.run_id].append(Metric(metric, point.value, now, step))
        for run_id, metrics in by_run.items():
            log_points(self._client, run_id, metrics)

    def end(self, trial: Trial, status: str) -> None:
        if child := self._children.pop(trial, None):
            self._client.set_terminated(child.run_id, status)

    def completed(self, name: str) -> None:
        """Let go of a configuration's runs, which its results have completed."""
        self._parents.pop(name, None)
        self._children = {trial: run for trial, run in self._children.items() if trial.configuration.name != name}

    def stop(self) -> None:
        """Mark what is still running as killed, or it would seem to run for ever."""
        for run_id in [*(child.run_id for child in self._children.values()), *self._parents.values()]:
            self._client.set_terminated(run_id, "KILLED")
