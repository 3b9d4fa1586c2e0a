"""Write a run to MLflow so that writing it again updates it, and never makes a second one."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from data_pipelines.storage.files import digest
from orchestrator.backends.mlflow.names import legal_name

KEY_TAG = "treesweep.key"
SWEEP_TAG_PREFIX = "treesweep.sweep."
PARENT_TAG = "mlflow.parentRunId"
FIGURES = "figures"
"""The folder of a run's artifacts that holds the sweep's figures."""
SUPERSEDED = "superseded"
SUPERSEDED_SUFFIX = f" ({SUPERSEDED})"
_CONTENT_TAG = "treesweep.content"
_FIGURES_TAG = "treesweep.figures"
_METRICS_IN_A_BATCH = 800


@dataclass(frozen=True)
class RunContent:
    key: str
    """A hash that identifies the run across writes."""
    name: str
    parameters: Mapping[str, Any]
    tags: Mapping[str, str]
    figures: Mapping[str, float] = field(default_factory=dict)
    curves: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    failed: bool = False
    seconds: float | None = None
    """The time spent in training, which MLflow shows as the run's duration."""


def sweep_tag(name: str) -> str:
    """Name the tag that says that a run is a row of this sweep. Sweeps that share an experiment may share a run."""
    return legal_name(SWEEP_TAG_PREFIX + name)


def _with_legal_names(content: RunContent) -> RunContent:
    def renamed(values: Mapping[str, Any]) -> dict[str, Any]:
        return {legal_name(name): value for name, value in values.items()}

    return replace(
        content,
        parameters=renamed(content.parameters),
        figures=renamed(content.figures),
        curves=renamed(content.curves),
    )


def _short_hash(name: str) -> str:
    """Stand for a figure's name in a tag, which is too short for the names themselves."""
    return digest(name)[:4]


def _outdated(run: Run, content: RunContent) -> set[str]:
    """Name the metrics that we once logged and the content lacks. Those that a user logged are not among them."""
    known = run.data.metrics
    absent: set[str] = known.keys() - content.figures.keys() - content.curves.keys()
    if _FIGURES_TAG in run.data.tags:
        ours = run.data.tags[_FIGURES_TAG].split()
        return {name for name in absent if _short_hash(name) in ours}
    # The run does not say which are ours. None is outdated unless the result has changed.
    changed = [name for name, value in content.figures.items() if name in known and known[name] != round(value, 4)]
    return absent if changed or content.failed else set()


def _new_points(client: MlflowClient, run: Run, content: RunContent) -> list[Metric]:
    known = run.data.metrics
    now = int(time.time() * 1000)

    def steps(name: str) -> set[int]:
        return {point.step for point in client.get_metric_history(run.info.run_id, name)} if name in known else set()

    # MLflow cannot delete a figure, so one that no longer holds, such as a lone seed's self-F1, becomes NaN.
    figures = {name: math.nan for name in _outdated(run, content) if steps(name) == {0}}
    figures |= {name: round(value, 4) for name, value in content.figures.items()}
    points = [Metric(name, value, now, 0) for name, value in figures.items() if known.get(name) != value]
    for name, curve in content.curves.items():
        logged = steps(name)
        points += [Metric(name, value, now, step) for step, value in curve.items() if step not in logged]
    return points


def log_points(client: MlflowClient, run_id: str, points: Sequence[Metric]) -> None:
    for first in range(0, len(points), _METRICS_IN_A_BATCH):
        client.log_batch(run_id, metrics=points[first : first + _METRICS_IN_A_BATCH])


def _find_or_create(client: MlflowClient, experiment_id: str, content: RunContent) -> Run:
    matches = client.search_runs([experiment_id], f"tags.`{KEY_TAG}` = '{content.key}'", ViewType.ALL, max_results=1)
    tags = {KEY_TAG: content.key, **content.tags}
    run: Run = matches[0] if matches else client.create_run(experiment_id, tags=tags, run_name=content.name)
    if run.info.lifecycle_stage == "deleted":
        client.restore_run(run.info.run_id)
    if run.info.run_name.endswith(SUPERSEDED_SUFFIX):
        client.update_run(run.info.run_id, name=run.info.run_name.removesuffix(SUPERSEDED_SUFFIX))
    return run


def _new_parameters(run: Run, content: RunContent) -> list[Param]:
    return [Param(name, str(value)) for name, value in content.parameters.items() if name not in run.data.params]


def begin_run(client: MlflowClient, experiment_id: str, content: RunContent) -> Run:
    """Show a run as running. `put_run` later completes it."""
    content = _with_legal_names(content)
    run = _find_or_create(client, experiment_id, content)
    tags = [RunTag(name, value) for name, value in {**content.tags, _CONTENT_TAG: "begun"}.items()]
    client.log_batch(run.info.run_id, params=_new_parameters(run, content), tags=tags)
    if run.info.status != "RUNNING":
        client.update_run(run.info.run_id, status="RUNNING")
    return run


def put_run(client: MlflowClient, experiment_id: str, content: RunContent) -> str:
    """Create or update a run, and return its id."""
    content = _with_legal_names(content)
    run = _find_or_create(client, experiment_id, content)
    tags = {KEY_TAG: content.key, **content.tags}
    run_id = str(run.info.run_id)
    tags[_FIGURES_TAG] = " ".join(map(_short_hash, content.figures))
    tags[_CONTENT_TAG] = digest(content.tags, content.figures, content.curves, content.failed, content.seconds)
    # The figures are compared too, since SQLite does not notice a damaged value.
    figures = {name: round(value, 4) for name, value in content.figures.items() if not math.isnan(value)}
    if tags.items() <= run.data.tags.items() and figures.items() <= run.data.metrics.items():
        return run_id

    log_points(client, run_id, _new_points(client, run, content))
    end = None if content.seconds is None else run.info.start_time + round(1000 * content.seconds)
    client.set_terminated(run_id, "FAILED" if content.failed else "FINISHED", end)
    if "git_commit" in tags:
        tags["mlflow.source.git.commit"] = tags["git_commit"]
    # The hash of the content goes last, so a run that was cut short is completed next time.
    client.log_batch(run_id, params=_new_parameters(run, content), tags=[RunTag(*tag) for tag in tags.items()])
    return run_id
