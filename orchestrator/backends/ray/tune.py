"""Run trials with Ray Tune. The store, not Tune, holds their checkpoints, since Tune cannot extend a trial."""

import logging
import re
import time
import uuid
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.exceptions import NodeDiedError, RayError
from ray.tune.search import Searcher

from data_pipelines.errors import StorageError, shorten
from orchestrator.backends.environment import limit_waiting_trials
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.backends.ray.gpus import warn_of_gpu
from orchestrator.backends.ray.placing import Reseat
from orchestrator.backends.ray.worker import Shared, TrialWorker
from orchestrator.scheduling.schedule import Job, Listener, Schedule
from orchestrator.scheduling.seating import Seat, Seating
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store
from orchestrator.workload.workload import TrainingData

# A living node reports its worker's death at once. If the worker is only unavailable, the node has gone with it.
_NODE_LOST = re.compile(r"node has died|node was terminated|is temporarily unavailable|preempt", re.IGNORECASE)
_ERROR_LINE = re.compile(r"^(?:Runtime|torch[\w.]*\.\w*)Error: .*", re.MULTILINE)
_POLL_SECONDS = 0.5


def _as_config(seat: Seat) -> dict[str, Any]:
    nodes = seat.node or (f"!in({','.join(seat.avoided)})" if seat.avoided else None)
    return {"gpu": seat.gpu_share, "nodes": nodes}


def _cause_in(trace: str) -> str:
    """Return the last error's own line. It need not be the last line, since CUDA adds advice."""
    errors = _ERROR_LINE.findall(trace)
    return shorten(errors[-1] if errors else trace.rpartition("\n")[2], 400)


class _Relay(tune.Callback):
    """Relay events between Tune and the schedule. Tune's retries are off: they count deaths despite progress."""

    def __init__(
        self,
        schedule: Schedule,
        trials: Mapping[str, Trial],
        on_idle: Callable[[float], None],
        seating: Seating | None = None,
    ) -> None:
        self._schedule = schedule
        self._trials = trials
        self._on_idle = on_idle
        self._seating = seating
        self.jobs: dict[str, Job] = {}
        """The jobs handed to Tune, by Tune's trial id."""
        self._started: set[str] = set()
        self._last_busy = time.monotonic()
        self.halt: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its callbacks for a restore that we never ask of it.
        return tune.Callback, ()

    @contextmanager
    def _halting(self) -> Iterator[None]:
        """Keep an error in `halt`, since Tune would take it for a trial's, or bury it in one of its own."""
        try:
            yield
        except Exception as error:
            self.halt = self.halt or error

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        """Give Tune the next job. With none running it must end, or its idle actor would block another sweep."""
        with self._halting():
            if not self.halt and (job := self._schedule.next_job()):
                self.jobs[trial_id] = job
                place = _as_config(self._seating.begin(job)) if self._seating else {}
                return {"job": " ".join(trial.id for trial in job), **place}
        return None if self.jobs and not self.halt else str(Searcher.FINISHED)

    def recover(self, error: BaseException) -> None:
        """Requeue the jobs after a death that ends Tune and names no trial, such as by Ray's memory monitor."""
        cause: BaseException | None = error
        while cause and not isinstance(cause, RayError):
            cause = cause.__cause__ or cause.__context__
        if cause is None:
            raise error
        suspects = set(self._started or self.jobs)
        text = str(cause).strip().partition("\n")[0]
        for trial_id in list(self.jobs):
            if trial_id in suspects:
                self._schedule.died(self._end(trial_id), shorten(text, 400), with_node=isinstance(cause, NodeDiedError))
            else:
                self._schedule.put_back(self._end(trial_id))

    def put_back(self) -> None:
        for trial_id in list(self.jobs):
            self._schedule.put_back(self._end(trial_id))

    def _end(self, trial_id: str) -> Job:
        self._started.discard(trial_id)
        if self._seating:
            self._seating.end(self.jobs.get(trial_id, ()))
        return self.jobs.pop(trial_id, ())

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self._started or not self.jobs:
            self._last_busy = time.monotonic()
        with self._halting():
            self._on_idle(time.monotonic() - self._last_busy)

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._started.add(trial.trial_id)
        self._schedule.started(self.jobs[trial.trial_id])

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        with self._halting():
            self._pass_on(self.jobs[trial.trial_id], result)
        if result["done"]:
            self._end(trial.trial_id)

    def _pass_on(self, job: Job, result: Mapping[str, Any]) -> None:
        if "halt" in result:
            raise StorageError(result["halt"])
        if "no_gpu" in result:
            warn_of_gpu(f"the node {result['node_ip']}", result["no_gpu"])
        trial = self._trials[result["trial"]]
        epoch = result["epoch"]
        if "failure" in result:
            self._schedule.failed(trial, result["failure"])
        elif "recent_loss" in result:
            self._schedule.stepped(trial, result["recent_loss"])
        else:
            self._schedule.finished_epoch(trial, epoch, result["metrics"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        with self._halting():
            text = Path(trial.error_file).read_text().strip() if trial.error_file else "no cause given"
            with_node = bool(_NODE_LOST.search(text))
            self._schedule.died(self._end(trial.trial_id), _cause_in(text), with_node=with_node)


class _Source(Searcher):
    def __init__(self, relay: _Relay) -> None:
        super().__init__(metric="done", mode="max")
        self._relay = relay

    def suggest(self, trial_id: str) -> Any:
        return self._relay.suggest(trial_id)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        """Do nothing: the relay gets this event too, with the cause."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _OnHalt(tune.Stopper):
    def __init__(self, relay: _Relay) -> None:
        self._relay = relay

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._relay.halt is not None


def _fit(worker: Any, relay: _Relay, scratch: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        tune.Tuner(
            worker,
            tune_config=tune.TuneConfig(search_alg=_Source(relay), num_samples=-1, reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=str(scratch),
                name=uuid.uuid4().hex,
                verbose=0,
                callbacks=[relay],
                stop=_OnHalt(relay),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()


def _request(resources: Mapping[str, float], config: Mapping[str, Any]) -> tune.PlacementGroupFactory:
    bundle = {"CPU": resources["CPU"], "GPU": config.get("gpu", resources["GPU"])}
    if not config.get("nodes"):
        return tune.PlacementGroupFactory([bundle])
    return tune.PlacementGroupFactory([bundle], bundle_label_selector=[{"ray.io/node-id": config["nodes"]}])


def share(data: TrainingData) -> "ray.ObjectRef[TrainingData]":
    """Put the data in Ray's object store, so that the caller can drop its copy."""
    return ray.put(data)


def run_trials(
    trials: Sequence[Trial],
    *,
    store: Store,
    data: "ray.ObjectRef[TrainingData]",
    resources: dict[str, float],
    scratch: Path,
    listener: Listener,
    claims: Claims,
    afresh: Collection[Trial] = (),
    together: str | None = None,
    places: int = 0,
    on_idle: Callable[[float], None] = lambda seconds: None,
    seating: Seating | None = None,
) -> None:
    """Run the trials, each with `resources`, unless a `seating` gives each job its place.

    `places` is how many jobs the cluster can grow to. `on_idle` gets the seconds that no job has had a worker.
    """
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    limit_waiting_trials(cpus=places or int(ray.cluster_resources().get("CPU", 0)))
    by_id = {trial.id: trial for trial in trials}
    shared = Shared(store, CodeBundle(trials), data, resources, claims.file, together)
    choose = seating.choose if seating else None
    schedule = Schedule(trials, store, claims, listener, afresh=afresh, packable=shared.packs, choose=choose)
    worker = tune.with_resources(tune.with_parameters(TrialWorker, shared=shared), partial(_request, resources))
    while not schedule.is_over:
        job = schedule.next_job()
        if not job:  # another sweep has all that is left
            time.sleep(_POLL_SECONDS)
            continue
        schedule.put_back(job)
        relay = _Relay(schedule, by_id, on_idle, seating)
        try:
            _fit(worker, relay, scratch)
        except Exception as error:
            relay.recover(error)
        if isinstance(relay.halt, Reseat):
            relay.put_back()
        elif relay.halt:
            raise relay.halt
