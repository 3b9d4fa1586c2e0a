"""What a trial asks of a cluster, and whether any node can ever give it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from data_pipelines.errors import InputError
from orchestrator.console import warn
from orchestrator.spec.settings import SweepSettings

Resources = Mapping[str, float]


@dataclass(frozen=True)
class Growth:
    """What may still join the cluster."""

    kinds: tuple[tuple[Resources, int], ...] = ()
    """The resources of each kind of node, and the most that there may be of it."""
    unknown: bool = False
    """Whether nodes with unknown resources may join."""
    rented: bool = False
    """Whether nodes are created on demand, and so have none of this machine's disks."""

    @property
    def nodes(self) -> list[Resources]:
        return [resources for resources, _ in self.kinds]


def growth_of(config: Mapping[str, Any], *, alive: int) -> Growth:
    """Read how the cluster may grow from the config that `ray up` leaves on the head."""
    provider = config.get("provider", {})
    if provider.get("type") == "local":
        return Growth(unknown=alive <= config.get("max_workers", len(provider.get("worker_ips", ()))))
    most = config.get("max_workers", 0)
    kinds = [
        (kind.get("resources") or {}, min(most, kind.get("max_workers", most)))
        for name, kind in config.get("available_node_types", {}).items()
        if kind.get("max_workers", 0 if name == config.get("head_node_type") else most)
    ]
    known = tuple((resources, count) for resources, count in kinds if "CPU" in resources)
    return Growth(known, unknown=len(known) < len(kinds), rented=bool(kinds))


def places_on(node: Resources, wanted: Resources) -> int:
    """Return how many trials fit on a node. A trial's share of a GPU cannot span two GPUs."""
    by_cpu = int(node.get("CPU", 0) // wanted["CPU"])
    return min(by_cpu, int(node.get("GPU", 0)) * int(1 / wanted["GPU"] + 1e-9)) if wanted["GPU"] else by_cpu


def has_gpu(node: Resources) -> bool:
    """Whether a node has a GPU, and a CPU to drive it."""
    return bool(node.get("GPU") and node.get("CPU"))


def describe(resources: Resources) -> str:
    return f"{resources.get('CPU', 0):g} CPU and {resources.get('GPU', 0):g} GPU"


def request(settings: SweepSettings, live: Sequence[Resources], growth: Growth, *, share: float) -> dict[str, float]:
    nodes = [*live, *growth.nodes]
    gpus = settings.gpus_per_trial
    if gpus is None:
        gpus = share if any(map(has_gpu, nodes)) else 0
        if growth.unknown and not gpus:
            warn("no node has a GPU yet, so no trial will use one. If GPU nodes are still to join, set gpus_per_trial")
    wanted = {"CPU": settings.cpus_per_trial, "GPU": gpus}
    if settings.together == "graphs" and not gpus:
        raise InputError("together=graphs needs a GPU, and the trials have none. Leave it out")
    if not growth.unknown and not any(places_on(node, wanted) for node in nodes):
        raise InputError(
            f"cpus_per_trial={wanted['CPU']:g} with gpus_per_trial={gpus:g} fits no node: Ray has "
            f"{'; '.join(dict.fromkeys(map(describe, nodes)))}. Ask for less, or add such a node first"
        )
    return wanted
