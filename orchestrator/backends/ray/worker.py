"""What runs on a worker: the training loop, behind Tune's interface."""

import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray import tune

from data_pipelines.errors import StorageError
from data_pipelines.remote import Location
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.backends.ray.nodes import why_unfit
from orchestrator.scheduling.schedule import Job
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.training.devices import is_gpu_fault, why_unsupported
from orchestrator.training.loop import CPU, prepare_process, train
from orchestrator.training.packs import train_together
from orchestrator.workload.paces import PACKED_FORMS, Form, can_train_together
from orchestrator.workload.workload import TrainingData

_SECONDS_BETWEEN_LOSSES = 10.0


@dataclass(frozen=True)
class Shared:
    store: Store
    bundle: CodeBundle
    data: "ray.ObjectRef[TrainingData]"
    resources: Mapping[str, float]
    probe_file: Location
    """A file that the driver keeps in the store."""
    together: str | None

    def packs(self, trial: Trial) -> bool:
        return self.together is not None and can_train_together(trial)

    def form_of(self, job: Job) -> Form:
        """Return the form that the settings give a job, where no measurement chooses one."""
        if self.packs(job[0]):
            return "graphs" if self.together == "graphs" else "packed"
        return "gpu" if self.resources["GPU"] else "cpu"


class Worker(tune.Trainable):
    """A step is an epoch of one trial. One actor serves many jobs, because importing torch takes seconds."""

    def setup(self, config: dict[str, Any], **given: Any) -> None:
        self._shared: Shared = given["shared"]
        # Its arrays are views of the node's object store, so all the node's trials share one copy.
        self._data = ray.get(self._shared.data)
        wants_gpu = config.get("gpu", self._shared.resources["GPU"])
        # A node that joined late has not had its GPU tried.
        self._no_gpu = why_unsupported() if wants_gpu else None
        self._device = torch.device("cuda") if wants_gpu and not self._no_gpu else CPU
        self._trials: dict[str, Trial] = {}
        prepare_process(threads=int(self._shared.resources["CPU"]), device=self._device)
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._results = self._run(new_config["job"].split(), new_config.get("form"))
        return True

    def step(self) -> dict[str, Any]:
        try:
            # A node that joined late has not been checked.
            if not self._trials:
                if cause := why_unfit(self._shared.probe_file, self._shared.bundle):
                    raise StorageError(f"the node {ray.util.get_node_ip_address()} {cause}")
                self._trials = self._shared.bundle.trials()
            return next(self._results) | ({"no_gpu": self._no_gpu} if self._no_gpu else {})
        except StorageError as error:
            return {"done": True, "halt": str(error)}

    def _train(self, job: Job, form: Form) -> Iterator[tuple[Trial, int, dict[str, float] | Exception]]:
        folders = [self._shared.store.trial(trial.id) for trial in job]
        options: dict[str, Any] = {"device": self._device, "report_every": _SECONDS_BETWEEN_LOSSES}
        if form in PACKED_FORMS and not self._no_gpu:
            yield from train_together(job, self._data, folders, graphs=form == "graphs", **options)
        else:
            for trial, folder in zip(job, folders, strict=True):
                yield from ((trial, *report) for report in train(trial, self._data, folder, **options))

    def _run(self, ids: list[str], form: Form | None) -> Iterator[dict[str, Any]]:
        """Yield a result for each epoch. An error is a result too: raising would cost the actor and cause a retry."""
        job = tuple(self._trials[trial_id] for trial_id in ids)
        unfinished = dict.fromkeys(job)

        def result(trial: Trial, epoch: int, output: dict[str, float] | Exception) -> dict[str, Any]:
            # A new process may do better, and a full disk is no trial's fault.
            if isinstance(output, StorageError) or (isinstance(output, Exception) and self._is_gpu_fault(output)):
                raise output
            if isinstance(output, Exception) or epoch == trial.epochs:
                del unfinished[trial]
            fields = {"failure": self._record(trial, output)} if isinstance(output, Exception) else {"metrics": output}
            return {"done": not unfinished, "trial": trial.id, "epoch": epoch, **fields}

        try:
            for trial in job:
                self._shared.store.trial(trial.id).failure_file.unlink(missing_ok=True)
            for trial, epoch, output in self._train(job, form or self._shared.form_of(job)):
                yield result(trial, epoch, output)
            # The remaining trials were already finished, as when a worker died after its last write.
            for trial in list(unfinished):
                yield result(trial, trial.epochs, {})
        except Exception as error:
            for trial in list(unfinished):
                yield result(trial, 0, error)

    def _is_gpu_fault(self, error: Exception) -> bool:
        return self._device.type == "cuda" and is_gpu_fault(error)

    def _record(self, trial: Trial, error: Exception) -> str:
        cause = f"{type(error).__name__}: {error}"
        details = "".join(["Traceback (most recent call last):\n", *traceback.format_tb(error.__traceback__)])
        self._shared.store.trial(trial.id).write_failure(cause, details)
        return cause
