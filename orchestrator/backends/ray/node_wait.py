"""Wait for a node that fits a trial, and give up if none comes."""

import time

from data_pipelines.errors import InputError
from orchestrator.backends.ray.nodes import live_resources
from orchestrator.console import clock, say
from orchestrator.scheduling.placement import Growth, Resources, describe, places_on
from orchestrator.spec.settings import SweepSettings

_SECONDS_BETWEEN_REMINDERS = 60


class NodeWait:
    """Print a reminder while no node fits a trial, and raise after `minutes`. A busy cluster is waited for."""

    def __init__(self, wanted: Resources, minutes: float) -> None:
        self._wanted, self._minutes = wanted, minutes
        self._next_poll = self._next_reminder = 0.0
        self._last_fitted = time.monotonic()

    def __call__(self, idle_seconds: float) -> None:
        now = time.monotonic()
        if idle_seconds < 1:
            self._last_fitted, self._next_reminder = now, 0.0
        if idle_seconds < 1 or now < self._next_poll:
            return
        self._next_poll = now + 1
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
    """Wait until a worker shows whether the cluster has GPUs, which decides the default `gpus_per_trial`."""
    if settings.gpus_per_trial is None and growth.unknown and not growth.kinds:
        if growth.rented and not any(node.get("CPU") for node in live_resources()):
            raise InputError("this cluster has no worker yet, and may have GPUs or not: set gpus_per_trial, or 0")
        wait, began = NodeWait({"CPU": 1, "GPU": 0}, settings.node_wait), time.monotonic()
        while not any(node.get("CPU") for node in live_resources()):
            wait(time.monotonic() - began)
            time.sleep(0.5)
