"""A cluster's nodes: which there are or may be, whether a sweep can work on them, and waiting for one that fits."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

from data_pipelines.errors import InputError, StorageError, shorten
from data_pipelines.storage.remote import Location
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.console import clock, say
from orchestrator.scheduling.placement import Growth, Resources, describe, growth_of, places_on
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.provenance import code_fingerprint

_SECONDS_FOR_A_CHECK = 120
_LOCAL_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "overlay", "tmpfs")
_SHARE_OUT = "Put out= in a bucket (out=s3://BUCKET/runs), or on a disk that every node mounts at the same path"
_SECONDS_BETWEEN_REMINDERS = 60


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def expected_growth() -> Growth:
    if os.environ.get("RAY_USAGE_STATS_KUBERAY_IN_USE"):
        return Growth(unknown=True, rented=True)
    with suppress(OSError, yaml.YAMLError):
        if config := yaml.safe_load((Path.home() / "ray_bootstrap_config.yaml").read_text()):
            return growth_of(config, alive=len(live_nodes()))
    # A head with no CPUs of its own is waiting for workers that are started by hand.
    return Growth(unknown=not any(node["Resources"].get("CPU") for node in live_nodes()))


def why_unseen(probe_file: Location) -> str | None:
    """Return why the calling node cannot see the store, or None. Only this sweep's store has `probe_file`."""
    store = probe_file.parent.parent
    remedy = _SHARE_OUT if isinstance(store, Path) else "Give every node the bucket's address and credentials"
    try:
        return None if probe_file.is_file() else f"cannot see {store}. {remedy}"
    except (StorageError, PermissionError) as error:
        return f"cannot read {store} ({error}). {remedy}"


def why_unfit(probe_file: Location, bundle: CodeBundle) -> str | None:
    """Return why the calling node cannot take a trial, or None if it can."""
    return why_unseen(probe_file) or bundle.why_unusable()


def _inspect(probe_file: Location, code: str, bundle: CodeBundle) -> str | None:
    if code_fingerprint() != code:
        return "has another version of treesweep. Install this one on every node, as `ray up` does"
    return why_unfit(probe_file, bundle)


def _on_local_disk(path: Path) -> bool:
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    return bool(mounts) and max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype in _LOCAL_DISKS


def check_nodes(probe_file: Location, growth: Growth, trials: Iterable[Trial] = ()) -> None:
    """Refuse a sweep that another node could not take part in."""
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    store = probe_file.parent.parent
    if growth.rented and isinstance(store, Path) and _on_local_disk(store):
        raise InputError(f"out={store} is on this machine's own disk, which the workers will not have. {_SHARE_OUT}")
    here = ray.get_runtime_context().get_node_id()
    inspect = ray.remote(num_cpus=0, max_retries=0)(_inspect)
    questions = (probe_file, code_fingerprint(), CodeBundle(trials))
    answers = [
        (node["NodeManagerAddress"], inspect.options(scheduling_strategy=affinity).remote(*questions))
        for node in live_nodes()
        if node["NodeID"] != here and node["Resources"].get("CPU")
        for affinity in [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)]
    ]
    for address, answer in answers:
        try:
            fault = ray.get(answer, timeout=_SECONDS_FOR_A_CHECK)
        except RayTaskError as error:
            cause = shorten(str(error).strip().rpartition("\n")[2], 200)
            fault = f"cannot run treesweep ({cause}). Install it on every node, as `ray up` does"
        except RayError:  # the node is on its way out, which is no fault of the settings
            continue
        if fault:
            raise InputError(f"the node {address} {fault}")


def live_resources() -> list[Resources]:
    return [node["Resources"] for node in live_nodes()]


def most_places(wanted: Resources, growth: Growth) -> int:
    now = sum(places_on(node, wanted) for node in live_resources())
    return max(now, sum(places_on(node, wanted) * count for node, count in growth.kinds))


class NodeWait:
    """Print a reminder while no node fits a trial, and raise after `minutes`. A busy cluster is waited for."""

    def __init__(self, wanted: Resources, minutes: float) -> None:
        self._wanted = wanted
        self._minutes = minutes
        self._next_poll = self._next_reminder = 0.0
        self._last_fitted = time.monotonic()

    def __call__(self, idle_seconds: float) -> None:
        now = time.monotonic()
        if idle_seconds < 1:
            self._last_fitted = now
            self._next_reminder = 0.0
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
        wait = NodeWait({"CPU": 1, "GPU": 0}, settings.node_wait)
        began = time.monotonic()
        while not any(node.get("CPU") for node in live_resources()):
            wait(time.monotonic() - began)
            time.sleep(0.5)
