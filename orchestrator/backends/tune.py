"""Run trials with Ray Tune. The store, not Tune, holds their checkpoints, since Tune cannot extend a trial."""

import logging
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import ray
import torch
from ray import tune
from ray.tune.search import Searcher

from data_pipelines.files import write_atomically
from orchestrator.backends.environment import limit_waiting_trials
from orchestrator.plan import Trial
from orchestrator.store import Store
from orchestrator.training import TrainingData, prepare_process, train

_RETRIES_AFTER_A_WORKER_DIES = 2


class Listener(Protocol):
    def started(self, trial: Trial) -> None: ...

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None: ...

    def failed(self, trial: Trial, cause: str) -> None: ...


class _Worker(tune.Trainable):
    """A step is an epoch. One actor serves many trials, because importing torch takes seconds."""

    def setup(self, config: dict[str, Any], **shared: Any) -> None:
        self._store: Store = shared["store"]
        self._trials: Mapping[str, Trial] = shared["trials"]
        # Its arrays are views of the node's object store, so all the node's trials share one copy.
        self._data: TrainingData = shared["data"]
        self._device = torch.device("cuda" if shared["resources"]["GPU"] else "cpu")
        prepare_process(threads=int(shared["resources"]["CPU"]), device=self._device)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._results = self._run(self._trials[new_config["trial"]])
        return True

    def step(self) -> dict[str, Any]:
        return next(self._results)

    def _run(self, trial: Trial) -> Iterator[dict[str, Any]]:
        if not self._store.exists():
            yield {"done": True, "failure": f"a node cannot see {self._store.root}: put out= on a shared disk"}
        folder = self._store.trial(trial.id)
        # An error is a result, not an exception: Tune would discard the actor and try the same again.
        try:
            folder.failure_file.unlink(missing_ok=True)
            for epoch, metrics in train(trial, self._data, folder, device=self._device):
                yield {"done": epoch == trial.epochs, "epoch": epoch, "metrics": metrics}
            # Reached only if the trial was found finished, as when its worker died after the last write.
            yield {"done": True, "epoch": trial.epochs, "metrics": {}}
        except Exception as error:
            with suppress(OSError):
                write_atomically(folder.failure_file, traceback.format_exc())
            yield {"done": True, "failure": f"{type(error).__name__}: {error}"}


class _InOrder(Searcher):
    """Hands Tune each trial once its earlier stages have ended. One whose stage failed then fails, and says so."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        super().__init__(metric="done", mode="max")
        self._waiting = {trial.id: {stage.id for stage in trial.stages} for trial in trials}
        self._running: dict[str, str] = {}

    def suggest(self, trial_id: str) -> dict[str, str] | None:
        unfinished = self._waiting.keys() | self._running.values()
        ready = next((own for own, stages in self._waiting.items() if unfinished.isdisjoint(stages)), None)
        if ready is None:
            return None
        del self._waiting[ready]
        self._running[trial_id] = ready
        return {"trial": ready}

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self._running.pop(trial_id, None)

    def save(self, checkpoint_path: str) -> None:
        """Tune saves its searcher for a restore that we never ask of it."""
        Path(checkpoint_path).touch()


class _Relay(tune.Callback):
    def __init__(self, trials: Mapping[str, Trial], listener: Listener) -> None:
        self._trials, self._listener = trials, listener

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its callbacks for a restore that we never ask of it.
        return tune.Callback, ()

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._listener.started(self._trials[trial.config["trial"]])

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        own = self._trials[trial.config["trial"]]
        if "failure" in result:
            self._listener.failed(own, result["failure"])
        else:
            self._listener.finished_epoch(own, result["epoch"], result["metrics"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        cause = str(trial.get_error() or "no cause given").strip().rpartition("\n")[2]
        self._listener.failed(self._trials[trial.config["trial"]], f"its worker died: {cause}")


def run_trials(
    trials: Sequence[Trial],
    *,
    store: Store,
    data: TrainingData,
    resources: dict[str, float],
    scratch: Path,
    listener: Listener,
) -> None:
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    limit_waiting_trials(cpus=int(ray.cluster_resources().get("CPU", 0)))
    by_id = {trial.id: trial for trial in trials}
    worker = tune.with_parameters(_Worker, store=store, trials=by_id, data=data, resources=resources)
    with warnings.catch_warnings(action="ignore"):
        tune.Tuner(
            tune.with_resources(worker, resources),
            tune_config=tune.TuneConfig(search_alg=_InOrder(trials), num_samples=len(by_id), reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=str(scratch),
                verbose=0,
                callbacks=[_Relay(by_id, listener)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                failure_config=tune.FailureConfig(max_failures=_RETRIES_AFTER_A_WORKER_DIES),
            ),
        ).fit()
