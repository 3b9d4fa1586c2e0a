"""Mirror results into MLflow: a parent run and a model for each configuration, and a child run for each seed.

Only the driver writes, and never through the fluent API, whose global run goes wrong in reused actors.
"""

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import product
from typing import TypeVar

from mlflow.exceptions import MlflowException

from data_pipelines.errors import Damaged, InputError, redacted
from data_pipelines.storage.files import names_in
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.remote import Location
from orchestrator.backends.mlflow.connection import (
    client_for,
    create_database,
    describe_fault,
    experiment_name,
    is_refusal,
    open_experiment,
)
from orchestrator.backends.mlflow.contents import ResultRuns, extra_run
from orchestrator.backends.mlflow.live import LiveRuns
from orchestrator.backends.mlflow.location import database_uri, is_whole_database, with_escaped_login
from orchestrator.backends.mlflow.models import put_models
from orchestrator.backends.mlflow.runs import FIGURES, RunContent, put_run
from orchestrator.backends.mlflow.stale_runs import active_runs, retire_runs
from orchestrator.backends.mlflow.views import experiment_tags
from orchestrator.console import warn
from orchestrator.results.rows import Result, ScoreKey
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import reported, tasks_of
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.store.claims import Claims, read_heartbeats
from orchestrator.store.sweep_record import read_record

_SECONDS_BETWEEN_TRIES = 30
_PAUSES_BEFORE_A_REPEAT = (0.2, 1.0)
_Value = TypeVar("_Value")


def _with_retries(action: Callable[[], _Value]) -> _Value:
    """Run an action up to three times. It must first look at what is there, so that a repeat doubles nothing."""
    for pause in _PAUSES_BEFORE_A_REPEAT:
        try:
            return action()
        except MlflowException as error:
            if is_refusal(error):
                raise
        time.sleep(pause)
    return action()


def _charted(sweep: Sweep) -> list[str]:
    """Name the metrics that the views show. Without gold there is no F1, and self-F1 takes the first place."""
    names = []
    for task in reported(tasks_of(sweep)):
        key = ScoreKey("", task.output.name, task.whole)
        absent = task.f1 if isinstance(task, TreeTask) and not task.test_scorer else None
        names += [key.flat_name(metric.name) for metric in task.metrics if metric.charted and metric.name != absent]
    return names


class Mirror:
    """A failure of MLflow never stops a sweep. What it missed is sent when it is back, or by `treesweep sync`."""

    def __init__(self, sweep: Sweep, claims: Claims | None = None) -> None:
        self._sweep = sweep
        self._claims = claims
        given = sweep.spec.settings.tracking_uri
        self._given = with_escaped_login(given) if given else None
        self.uri = self._given or database_uri(sweep.store)
        self.experiment_id: str | None = None
        """The experiment's id, or None while MLflow is out of reach."""
        self.models: dict[str, dict[str, str]] = {}
        """The URIs of the logged parsers, by configuration and then by CONFIG or CONFIG/CATEGORY."""
        self._parents: dict[str, str] = {}
        self._run_ids: set[str] = set()
        self._results: dict[str, Result] = {}
        self._unsent: dict[str, Result] = {}
        self._without_models: dict[str, Result] = {}
        self._extras: list[RunContent] = []
        self._next_try = 0.0
        self._warned = False
        self._experiment = experiment_name(sweep.spec.settings)
        self._live: LiveRuns | None = None
        error = self._send()
        # Only a server that does not answer may mend by itself.
        if error and self._given and (is_refusal(error) or not self._given.startswith("http")):
            raise InputError(f"tracking_uri={redacted(self._given)}: {describe_fault(error, self.uri)}")
        self._warn_once(error)

    def _alone(self) -> AbstractContextManager[None]:
        """Keep other sweeps out: two of one name would each find a run missing, and each make it."""
        return self._claims.holding("mlflow") if self._claims else nullcontext()

    def _lost(self, error: Exception) -> Exception:
        database = self._sweep.store.mlflow_database
        if not self._given and database.exists() and not is_whole_database(database):
            error = Damaged(database, "SQLite cannot read it")
        self.experiment_id = None
        self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES
        return error

    def _send(self, figures: Sequence[Location] = (), *, is_last: bool = False) -> Exception | None:
        try:
            with self._alone():
                if self.experiment_id is None:
                    _with_retries(self._connect)
                if is_last:
                    _with_retries(self._find_missing_rows)
                self._send_runs(figures)
                # After the runs, so that a server that refuses models still gets all the rest.
                self._send_models()
                if is_last:
                    _with_retries(self._retire_stale_runs)
        except Exception as error:
            return self._lost(error)
        return None

    def _send_runs(self, figures: Sequence[Location]) -> None:
        for name, result in list(self._unsent.items()):
            self._log(result)
            self._without_models[name] = self._unsent.pop(name)
        for extra in self._extras:
            self._put(extra)
        # An experiment has no files of its own, so every parent run gets the figures.
        for path, parent in product(map(local_copy, figures), self._parents.values()):
            _with_retries(partial(self._client.log_artifact, parent, str(path), FIGURES))

    def _send_models(self) -> None:
        for name, result in list(self._without_models.items()):
            put = partial(put_models, self._client, str(self.experiment_id), self._parents[name], self._sweep, result)
            self.models[name] = _with_retries(put)
            del self._without_models[name]

    def _find_missing_rows(self) -> None:
        """Send again the rows that another sweep of this name retired, by finishing while this one ran."""
        rows = active_runs(self._client, str(self.experiment_id), "tags.level = 'configuration'")
        present = {run.info.run_id for run in rows}
        self._unsent |= {name: self._results[name] for name, parent in self._parents.items() if parent not in present}

    def _retire_stale_runs(self) -> None:
        others = read_heartbeats(self._sweep.store, self._claims.file.name if self._claims else None)
        has_twin = any(alive and heartbeat.sweep == self._sweep.spec.settings.name for _, heartbeat, alive in others)
        retire_runs(
            self._client,
            str(self.experiment_id),
            self._sweep.spec.settings,
            self._sweep.store,
            self._run_ids,
            spare_running=has_twin,
        )

    def _warn_once(self, error: Exception | None) -> None:
        if error and not self._warned and not isinstance(error, Damaged):  # that is said at the end
            self._warned = True
            cause = describe_fault(error, self.uri)
            warn(f"MLflow at {redacted(self.uri)} failed: {cause}. The work goes on, and it is tried again")

    def _connect(self) -> None:
        settings = self._sweep.spec.settings
        store = self._sweep.store
        corpus = self._sweep.corpus
        if settings.tracking_uri is None and not store.mlflow_database.exists():
            create_database(store)
        self._client = client = client_for(self.uri)
        experiment_id = open_experiment(client, self._experiment, store)
        comparable = {
            "tags.generated_data": str(corpus.generated).lower(),
            "params.convention": settings.scoring.convention,
            "params.punctuation": settings.scoring.punctuation,
            "params.data_fingerprint": corpus.fingerprint,
        }
        charted = _charted(self._sweep)
        heading = "F1 and self-F1" if "f1" in charted else "Self-F1"
        title = f"All categories of {corpus.name}" if corpus.objects else heading
        for tag, value in experiment_tags(comparable, charted, title).items():
            client.set_experiment_tag(experiment_id, tag, value)
        self.experiment_id = experiment_id
        self._live = LiveRuns(self._sweep, client, experiment_id, self._alone)

    def update_live(self, action: Callable[[LiveRuns], None]) -> None:
        """Update the runs of the trials in training. What MLflow misses of them comes with their results."""
        if self.experiment_id is None and time.monotonic() >= self._next_try:
            self._send()
        if self.experiment_id is not None and self._live:
            try:
                action(self._live)
            except Exception as error:
                self._warn_once(self._lost(error))

    def log(self, result: Result) -> None:
        self._results[result.name] = result
        self._unsent[result.name] = result
        if self._live:
            self._live.completed(result.name)
        if time.monotonic() >= self._next_try:
            self._warn_once(self._send())

    def finish(self, folder: Location) -> None:
        """Send all that is unsent, with the figures, and retire the runs that the table no longer has."""
        present = {f"figures/{name}" for name in names_in(folder / "figures")}
        record = read_record(folder)
        self._extras = [extra_run(self._sweep, record, name) for name in record.guests]
        self._warn_of_gaps(self._send([folder / name for name in record.files if name in present], is_last=True))

    def _warn_of_gaps(self, error: Exception | None) -> None:
        if isinstance(error, Damaged):
            warn(f"MLflow lacks this sweep. {error}")
        elif error:
            server = f" --tracking-uri {shlex.quote(redacted(self._given))}" if self._given else ""
            folder = shlex.quote(str(self._sweep.store.sweep(self._sweep.spec.settings.name)))
            when = "Then" if is_refusal(error) else "When it is back,"
            warn(
                f"MLflow at {redacted(self.uri)} lacks some of this sweep: {describe_fault(error, self.uri)}. "
                f"{when} run the same command again, or: treesweep sync {folder}{server}"
            )

    def describe_models(self) -> str | None:
        uris = [pair for name in self._sweep.plan for pair in self.models.get(name, {}).items()]
        if not uris:
            return None
        others = f" (one of {len(uris)} models)" if len(uris) > 1 else ""
        return f"{uris[0][0]} is {uris[0][1]}{others}"

    def _put(self, content: RunContent) -> str:
        run_id = _with_retries(partial(put_run, self._client, str(self.experiment_id), content))
        self._run_ids.add(run_id)
        return run_id

    def _log(self, result: Result) -> None:
        runs = ResultRuns(self._sweep, result)
        parent = self._put(runs.parent())
        self._parents[result.name] = parent
        for child in runs.children(parent):
            self._put(child)
