"""Decide where a sweep's trials run: all alike, as the settings say, or each by its family."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from data_pipelines.errors import InputError
from models.config import GPU_SHARE
from orchestrator.backends.ray.cluster import address_of
from orchestrator.backends.ray.gpus import MINUTES_FOR_A_GPU, Gpus, warn_of_gpu
from orchestrator.backends.ray.nodes import NodeWait
from orchestrator.console import say
from orchestrator.scheduling.placement import Growth, describe, has_gpu, request
from orchestrator.scheduling.seating import Seating, gpu_share
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings

_IDLE_SECONDS_TO_RESEAT = 60


class Reseat(Exception):
    """The waiting jobs should be placed again, since what they wait for has not come."""


@dataclass(frozen=True)
class Placement:
    resources: dict[str, float]
    """What every job takes. With a seating, some take a share of a GPU as well."""
    on_idle: Callable[[float], None]
    seating: Seating | None = None


def _report_faults(settings: SweepSettings, gpus: Gpus, growth: Growth) -> None:
    is_needed = settings.gpus_per_trial or settings.together == "graphs"
    for address, cause in gpus.faults.values():
        machine = "this machine" if address_of(settings) == "local" else f"the node {address}"
        if is_needed and not gpus.may_come(growth):
            key = "gpus_per_trial" if settings.gpus_per_trial else "together=graphs"
            raise InputError(f"{key} asks for the GPU of {machine}, which cannot be used: {cause}")
        warn_of_gpu(machine, cause)


def _waiting(gpus: Gpus, seating: Seating, wait: NodeWait, minutes: float, idle_seconds: float) -> None:
    if idle_seconds > _IDLE_SECONDS_TO_RESEAT and seating.names_nodes:
        raise Reseat
    live = gpus.live().values() if idle_seconds > 60 * minutes else []
    if any(node.get("CPU") for node in live) and not any(map(has_gpu, live)) and gpus.give_up(minutes):
        raise Reseat
    wait(idle_seconds)


def place(settings: SweepSettings, pending: Collection[Trial], gpus: Gpus, growth: Growth) -> Placement:
    shares = [share for share in map(gpu_share, pending) if share]
    is_by_family = settings.gpus_per_trial is None and settings.together is None
    if shares if is_by_family else settings.gpus_per_trial != 0:
        gpus.try_nodes()
        _report_faults(settings, gpus, growth)
    if is_by_family:
        settings = settings.model_copy(update={"gpus_per_trial": 0})
    live = list(gpus.live().values())
    resources = request(settings, live, gpus.growth(growth), share=max(shares, default=GPU_SHARE))
    wait = NodeWait(resources, settings.node_wait)
    if is_by_family and shares and (growth.unknown or gpus.may_come(growth)):
        say(f"{len(shares)} of {len(pending)} trials take a GPU where one works, and any others take CPUs.")
        seating = Seating(settings.cpus_per_trial, gpus.live, partial(gpus.growth, growth))
        minutes = min(MINUTES_FOR_A_GPU, settings.node_wait)
        return Placement(resources, partial(_waiting, gpus, seating, wait, minutes), seating)
    if address_of(settings) != "local" or resources["GPU"]:
        say(f"Each trial takes {describe(resources)}.")
    return Placement(resources, wait)
