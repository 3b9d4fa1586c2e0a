"""What runs on a worker: the training loop, behind Tune's interface."""

import gc
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune

from data_pipelines.errors import StorageError
from data_pipelines.storage.remote import Location
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.backends.ray.nodes import why_unfit
from orchestrator.scheduling.schedule import Job
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.workload.forms import Form, can_train_together
from orchestrator.workload.workload import TrainingData

# At Python's 700, the collector walks torch's modules again and again while they are imported.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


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

    def form_of(self, job: Job, *, has_gpu: bool) -> Form:
        if self.packs(job[0]):
            return "graphs" if self.together == "graphs" else "packed"
        return "gpu" if has_gpu else "cpu"


class TrialWorker(tune.Trainable):
    """A step is an epoch of one trial. One actor serves many jobs, because importing torch takes seconds."""

    def setup(self, config: dict[str, Any], **given: Any) -> None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        # Only here, so that the driver can start its workers before it has imported torch.
        from orchestrator.training.jobs import JobTrainer

        self._shared: Shared = given["shared"]
        # Its arrays are views of the node's object store, so all the node's trials share one copy.
        data = ray.get(self._shared.data)
        resources = self._shared.resources
        self._has_gpu = bool(config.get("gpu", resources["GPU"]))
        self._trainer = JobTrainer(self._shared.store, data, threads=int(resources["CPU"]), wants_gpu=self._has_gpu)
        self._trials: dict[str, Trial] = {}
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._results = self._run(new_config["job"].split())
        return True

    def step(self) -> dict[str, Any]:
        try:
            return next(self._results) | ({"no_gpu": self._trainer.no_gpu} if self._trainer.no_gpu else {})
        except StorageError as error:
            return {"done": True, "halt": str(error)}

    def _run(self, ids: list[str]) -> Iterator[dict[str, Any]]:
        # A node that joined late has not been checked.
        if not self._trials:
            if cause := why_unfit(self._shared.probe_file, self._shared.bundle):
                raise StorageError(f"the node {ray.util.get_node_ip_address()} {cause}")
            self._trials = self._shared.bundle.trials()
        job = tuple(self._trials[trial_id] for trial_id in ids)
        yield from self._trainer.results(job, self._shared.form_of(job, has_gpu=self._has_gpu))
