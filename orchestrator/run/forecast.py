"""Say where a sweep's trials would run on this machine, without starting Ray."""

import shutil
from collections.abc import Iterator, Mapping

from data_pipelines.features.devices import why_unusable
from orchestrator.scheduling.machine import usable_cpus
from orchestrator.scheduling.seating import gpu_share
from orchestrator.spec.plan import Trial
from orchestrator.workload.workload import Workload


def describe_placement(workload: Workload, pending: Mapping[Trial, int], *, is_local: bool) -> Iterator[str]:
    settings = workload.spec.settings
    workers = max(1, (settings.cpus or usable_cpus()) // settings.cpus_per_trial)
    on_cpus = f"the CPU, {workers} at once" if is_local else "the cluster's CPUs"
    shares = {trial.group: gpu_share(trial) for trial in pending if gpu_share(trial)}
    if given := settings.model_dump(include={"gpus_per_trial", "together"}, exclude_none=True):
        yield f"Placement: as set, by {' and '.join(f'{key}={value}' for key, value in given.items())}."
    elif not shares:
        yield f"Placement: {on_cpus}. None of these models gains from a GPU."
    elif is_local and (cause := why_unusable()):
        reason = f"The GPU cannot be used: {cause}" if shutil.which("nvidia-smi") else "There is no NVIDIA GPU"
        yield f"Placement: {on_cpus}. {reason}."
    else:
        yield f"Placement: {on_cpus}, but for these, which take a share of a GPU if there is one:"
        yield from (f"  {group}: {share:g}" for group, share in shares.items())
