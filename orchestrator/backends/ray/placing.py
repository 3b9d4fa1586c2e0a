"""Decide where a sweep's trials run: all alike, as the settings say, or each where it was measured to be quickest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from data_pipelines.errors import InputError
from orchestrator.backends.ray.cluster import address_of
from orchestrator.backends.ray.gpus import MINUTES_FOR_A_GPU, Gpus, GpusAbsent, warn_of_gpu
from orchestrator.backends.ray.nodes import NodeWait
from orchestrator.console import say, warn
from orchestrator.scheduling.balance import Balancer, count_forms, devices_so_far
from orchestrator.scheduling.placement import Growth, describe, has_gpu, needs_whole_gpu, request
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.workload.paces import sample_batches
from orchestrator.workload.workload import Workload


@dataclass(frozen=True)
class Placement:
    resources: dict[str, float]
    """What every job takes. With a balancer, some take a share of a GPU as well."""
    on_idle: Callable[[float], None]
    balancer: Balancer | None = None


def _report_faults(settings: SweepSettings, gpus: Gpus, growth: Growth) -> None:
    is_needed = settings.gpus_per_trial or settings.together == "graphs"
    others = [*gpus.live(), *(node for node, _ in gpus.growth(growth).kinds)]
    for address, cause in gpus.faults.values():
        machine = "this machine" if address_of(settings) == "local" else f"the node {address}"
        if is_needed and not any(map(has_gpu, others)):
            key = "gpus_per_trial" if settings.gpus_per_trial else "together=graphs"
            raise InputError(f"{key} asks for the GPU of {machine}, which cannot be used: {cause}")
        warn_of_gpu(machine, cause)


def _waiting(gpus: Gpus, wait: NodeWait, minutes: float, idle_seconds: float) -> None:
    live = gpus.live() if idle_seconds > 60 * minutes else []
    if any(node.get("CPU") for node in live) and not any(map(has_gpu, live)) and gpus.give_up(minutes):
        raise GpusAbsent
    wait(idle_seconds)


def _balancer(workload: Workload, pending: Mapping[Trial, int], gpus: Gpus, growth: Growth) -> Balancer | None:
    threads = workload.spec.settings.cpus_per_trial
    capacity = partial(gpus.capacity, growth, threads)
    paces = gpus.measure(pending, sample_batches(workload, pending), capacity().workers, threads)
    for fault in paces.faults:
        warn(fault)
    if not any(len(forms) > 1 for forms in paces.by_group.values()):
        if not paces.faults:
            say("The CPUs train these trials: the sweep is too short to repay the start of a GPU.")
        return None
    balancer = Balancer(paces, capacity, pending, devices_so_far(workload.store, pending))
    say(f"By a short measurement, the trials run: {count_forms(balancer.divide(list(pending)))}.")
    return balancer


def place(workload: Workload, pending: Mapping[Trial, int], gpus: Gpus, growth: Growth) -> Placement:
    settings = workload.spec.settings
    balancer = None
    is_open = settings.gpus_per_trial is None and settings.together is None
    minutes = min(MINUTES_FOR_A_GPU, settings.node_wait)
    try:
        if settings.gpus_per_trial != 0:
            gpus.try_nodes()
        may_rent = any(has_gpu(node) for node, _ in gpus.growth(growth).kinds)
        if is_open and may_rent and not any(map(has_gpu, gpus.live())):
            gpus.rent_one(minutes)
        _report_faults(settings, gpus, growth)
        if is_open and any(map(has_gpu, gpus.live())):
            balancer = _balancer(workload, pending, gpus, growth)
            settings = settings.model_copy(update={"gpus_per_trial": 0})
    finally:
        gpus.dismiss_testers()
    whole_gpu = needs_whole_gpu(max(workload.part_sides(pending), default=0))
    resources = request(settings, gpus.live(), gpus.growth(growth), whole_gpu=whole_gpu)
    wait = NodeWait(resources, settings.node_wait)
    if balancer:
        return Placement(resources, partial(_waiting, gpus, wait, minutes), balancer)
    if address_of(settings) != "local" or resources["GPU"]:
        say(f"Each trial takes {describe(resources)}.")
    return Placement(resources, wait)
