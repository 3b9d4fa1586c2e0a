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
from orchestrator.backends.mlflow.runs import KEY_TAG, RunContent, put_run
from orchestrator.backends.mlflow.views import experiment_tags
from orchestrator.console import warn
from orchestrator.results.rows import Result, ScoreKey
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import reported, tasks_of
from orchestrator.store.claims import Claims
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
        self._unsent: dict[str, Result] = {}
        self._without_models: dict[str, Result] = {}
        self._extras: list[RunContent] = []
        self._next_try = 0.0
        self._warned = False
        self._experiment = experiment_name(sweep.spec.settings)
        self._live: LiveRuns | None = None
        # Only a server that does not answer may mend by itself.
        if (error := self._send()) and self._given and (is_refusal(error) or not self._given.startswith("http")):
            raise InputError(f"tracking_uri={redacted(self._given)}: {describe_fault(error, self.uri)}")
        self._warn_once(error)

    def _alone(self) -> AbstractContextManager[None]:
        """Keep other sweeps out: two of one name would each find a run missing, and each make it."""
        return self._claims.holding("mlflow") if self._claims else nullcontext()

    def _lost(self, error: Exception) -> Exception:
        if (
            not self._given
            and (database := self._sweep.store.mlflow_database).exists()
            and not is_whole_database(database)
        ):
            error = Damaged(database, "SQLite cannot read it")
        self.experiment_id = None
        self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES
        return error

    def _send(self, figures: Sequence[Location] = ()) -> Exception | None:
        try:
            with self._alone():
                if self.experiment_id is None:
                    _with_retries(self._connect)
                for name, result in list(self._unsent.items()):
                    self._log(result)
                    self._without_models[name] = self._unsent.pop(name)
                for extra in self._extras:
                    self._put(extra)
                for path, parent in product(map(local_copy, figures), self._parents.values()):
                    _with_retries(partial(self._client.log_artifact, parent, str(path), "figures"))
                # Last, so that a server that refuses models still gets all the rest.
                for name, result in list(self._without_models.items()):
                    run = self._client, str(self.experiment_id), self._parents[name]
                    self.models[name] = _with_retries(partial(put_models, *run, self._sweep, result))
                    del self._without_models[name]
        except Exception as error:
            return self._lost(error)
        return None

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
        keys = {task: ScoreKey("", task.output.name, task.whole) for task in reported(tasks_of(self._sweep))}
        charted = [keys[task].flat_name(metric.name) for task in keys for metric in task.metrics if metric.charted]
        title = f"All categories of {corpus.name}" if corpus.objects else "F1 and self-F1"
        for tag, value in experiment_tags(comparable, charted=charted, title=title).items():
            client.set_experiment_tag(experiment_id, tag, value)
        self.experiment_id, self._live = experiment_id, LiveRuns(self._sweep, client, experiment_id, self._alone)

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
        self._unsent[result.name] = result
        if self._live:
            self._live.completed(result.name)
        if time.monotonic() >= self._next_try:
            self._warn_once(self._send())

    def log_figures(self, paths: Sequence[Location]) -> None:
        """Try all that is unsent, and add the figures to every parent run: an experiment has no files of its own."""
        if isinstance(error := self._send(paths), Damaged):
            warn(f"MLflow lacks this sweep. {error}")
        elif error:
            server = f" --tracking-uri {shlex.quote(redacted(self._given))}" if self._given else ""
            folder = shlex.quote(str(self._sweep.store.sweep(self._sweep.spec.settings.name)))
            when = "Then" if is_refusal(error) else "When it is back,"
            warn(
                f"MLflow at {redacted(self.uri)} lacks some of this sweep: {describe_fault(error, self.uri)}. "
                f"{when} run the same command again, or: treesweep sync {folder}{server}"
            )

    def finish(self, folder: Location) -> None:
        present = {f"figures/{name}" for name in names_in(folder / "figures")}
        record = read_record(folder)
        self._extras = [extra_run(self._sweep, record, name) for name in record.guests]
        self.log_figures([folder / name for name in record.files if name in present])

    def describe_models(self) -> str | None:
        uris = [pair for name in self._sweep.plan for pair in self.models.get(name, {}).items()]
        if not uris:
            return None
        others = f" (one of {len(uris)} models)" if len(uris) > 1 else ""
        return f"{uris[0][0]} is {uris[0][1]}{others}"

    def _put(self, content: RunContent) -> str:
        return _with_retries(partial(put_run, self._client, str(self.experiment_id), content))

    def _log(self, result: Result) -> None:
        client = self._client
        experiment = str(self.experiment_id)
        runs = ResultRuns(self._sweep, result)
        self._parents[result.name] = parent = self._put(runs.parent())
        for child in runs.children(parent):
            self._put(child)
        wanted = result.configuration.staging.seeds(self._sweep.spec.settings.seeds)
        # The parent's figures no longer include these. A run with more seeds restores them.
        for run in _with_retries(lambda: client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{parent}'")):
            if KEY_TAG in run.data.tags and int(run.data.params.get("seed", 0)) not in wanted:
                client.delete_run(run.info.run_id)
