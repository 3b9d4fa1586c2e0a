"""What a trial asks of a cluster, and whether any node can ever give it."""

import time
from collections.abc import Sequence

from data_pipelines.errors import InputError
from orchestrator.backends.nodes import Growth, Resources, live_nodes
from orchestrator.console import clock, say, warn
from orchestrator.spec.settings import SweepSettings

_DEFAULT_GPU_SHARE = 0.25
# At 256 pixels a side, one batch of the largest objects takes over 10 GB.
_LARGEST_SIDE_TO_SHARE = 128
_SECONDS_BETWEEN_REMINDERS = 60


def places_on(node: Resources, wanted: Resources) -> int:
    """How many trials fit. A trial's share of a GPU cannot lie across two."""
    by_cpu = int(node.get("CPU", 0) // wanted["CPU"])
    return min(by_cpu, int(node.get("GPU", 0)) * int(1 / wanted["GPU"] + 1e-9)) if wanted["GPU"] else by_cpu


def describe(resources: Resources) -> str:
    return f"{resources.get('CPU', 0):g} CPU and {resources.get('GPU', 0):g} GPU"


def request(settings: SweepSettings, live: Sequence[Resources], growth: Growth, *, whole_gpu: bool) -> dict[str, float]:
    nodes = [*live, *(resources for resources, _ in growth.kinds)]
    gpus = settings.gpus_per_trial
    if gpus is None:
        has_gpu = any(node.get("GPU") and node.get("CPU") for node in nodes)
        gpus = (1 if whole_gpu else _DEFAULT_GPU_SHARE) if has_gpu else 0
        if growth.unknown and not has_gpu:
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


def needs_whole_gpu(part_side: int) -> bool:
    return part_side > _LARGEST_SIDE_TO_SHARE


def live_resources() -> list[Resources]:
    return [node["Resources"] for node in live_nodes()]


def most_places(wanted: Resources, growth: Growth) -> int:
    now = sum(places_on(node, wanted) for node in live_resources())
    return max(now, sum(places_on(node, wanted) * count for node, count in growth.kinds))


class Vigil:
    """Makes a wait for a node heard, and ends it if none comes. A cluster that is only busy is waited for."""

    def __init__(self, wanted: Resources, minutes: float) -> None:
        self._wanted, self._minutes = wanted, minutes
        self._next_look = self._next_reminder = 0.0
        self._last_fitted = time.monotonic()

    def __call__(self, idle_seconds: float) -> None:
        now = time.monotonic()
        if idle_seconds < 1:
            self._last_fitted, self._next_reminder = now, 0.0
        if idle_seconds < 1 or now < self._next_look:
            return
        self._next_look = now + 1
        if fits := any(places_on(node, self._wanted) for node in live_resources()):
            self._last_fitted = now
        if min(idle_seconds, now - self._last_fitted) > 60 * self._minutes:
            raise InputError(
                f"no node with {describe(self._wanted)} came in {self._minutes:g} minutes. `ray status` says why; "
                "node_wait=MINUTES waits longer. Finished epochs are stored, and the same command resumes"
            )
        if now > self._next_reminder and (not fits or idle_seconds > _SECONDS_BETWEEN_REMINDERS):
            self._next_reminder = now + _SECONDS_BETWEEN_REMINDERS
            awaited = "a free worker" if fits else "a node"
            say(f"Waiting for {awaited} with {describe(self._wanted)} ({clock(idle_seconds)} so far)...")


def await_first_worker(settings: SweepSettings, growth: Growth) -> None:
    """Until a worker shows whether this cluster has GPUs, there is no default for `gpus_per_trial`."""
    if settings.gpus_per_trial is None and growth.unknown and not growth.kinds:
        if growth.rented and not any(node.get("CPU") for node in live_resources()):
            raise InputError("this cluster has no worker yet, and may have GPUs or not: set gpus_per_trial, or 0")
        vigil, began = Vigil({"CPU": 1, "GPU": 0}, settings.node_wait), time.monotonic()
        while not any(node.get("CPU") for node in live_resources()):
            vigil(time.monotonic() - began)
            time.sleep(0.5)
