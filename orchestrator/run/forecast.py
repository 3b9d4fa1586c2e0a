"""Say where a sweep's trials would run on this machine, without starting Ray."""

import shutil
from collections.abc import Iterator, Mapping

import torch

from data_pipelines.features.devices import why_unusable
from orchestrator.console import clock, say, warn
from orchestrator.scheduling.balance import Balancer, Capacity, devices_so_far, trials_by_form
from orchestrator.scheduling.machine import usable_cpus
from orchestrator.spec.plan import Trial
from orchestrator.training.loop import prepare_process
from orchestrator.training.measuring import measure
from orchestrator.workload.paces import FORMS, Paces, by_group, sample_batches
from orchestrator.workload.workload import Workload


def _measure_here(workload: Workload, pending: Mapping[Trial, int], workers: int) -> Paces:
    say("Measuring the trials on this machine's CPU and GPU...")
    device = torch.device("cuda")
    prepare_process(threads=workload.spec.settings.cpus_per_trial, device=device)
    trials = {trial.id: trial for trial in pending}
    return measure(trials, sample_batches(workload, pending), workers=workers, device=device)


def describe_placement(workload: Workload, pending: Mapping[Trial, int], *, is_local: bool) -> Iterator[str]:
    settings = workload.spec.settings
    workers = max(1, (settings.cpus or usable_cpus()) // settings.cpus_per_trial)
    if given := settings.model_dump(include={"gpus_per_trial", "together"}, exclude_none=True):
        yield f"Placement: as set, by {' and '.join(f'{key}={value}' for key, value in given.items())}."
    elif not is_local:
        yield "Placement: the cluster's CPUs, and its GPUs where a measurement there finds them quicker."
    elif cause := why_unusable():
        reason = f"The GPU cannot be used: {cause}" if shutil.which("nvidia-smi") else "There is no NVIDIA GPU"
        yield f"Placement: the CPU, {workers} at once. {reason}."
    elif not (paces := _measure_here(workload, pending, workers)).by_group:
        yield f"Placement: the CPU, {workers} at once. The sweep is too short to repay the start of a GPU."
    else:
        for fault in paces.faults:
            warn(fault)
        capacity = Capacity(workers, torch.cuda.device_count())
        devices = devices_so_far(workload.store, pending)
        division = Balancer(paces, lambda: capacity, pending, devices).divide(list(pending))
        yield f"Placement, by a short measurement, for about {clock(division.seconds)} of training:"
        for form, trials in trials_by_form(division).items():
            yield f"  on {FORMS[form]}: " + ", ".join(f"{seeds[0].group} ({len(seeds)})" for seeds in by_group(trials))
