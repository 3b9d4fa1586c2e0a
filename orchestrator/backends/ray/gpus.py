"""Find out which of a cluster's GPUs torch can use."""

import time
from dataclasses import replace
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from data_pipelines.errors import one_line
from orchestrator.backends.ray.nodes import live_nodes
from orchestrator.console import warn
from orchestrator.scheduling.placement import Growth, Resources, has_gpu

MINUTES_FOR_A_GPU = 10.0
"""How long CPUs that could train wait for a GPU to be rented."""
_SECONDS_BETWEEN_COUNTS = 2.0


@cache
def warn_of_gpu(machine: str, cause: str) -> None:
    warn(f"the GPU of {machine} cannot be used, so its trials train on the CPU: {cause}")


class GpuWorker:
    """An actor on a node with GPUs. It holds some of their memory until it is killed."""

    def why_unusable(self) -> str | None:
        from data_pipelines.features.devices import why_unusable

        return why_unusable()


def last_line(error: RayError) -> str:
    return one_line(str(error).strip().rpartition("\n")[2], 160)


def _tester_on(node_id: str) -> Any:
    """It asks Ray for no GPU, since another sweep may hold them all for hours."""
    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(GpuWorker).options(num_cpus=0, scheduling_strategy=there).remote()


class Gpus:
    """What is known of the cluster's GPUs. Each node's are tried once."""

    def __init__(self) -> None:
        self.faults: dict[str, tuple[str, str]] = {}
        """The address of each node whose GPUs cannot be used, and the cause, by the node's id."""
        self.awaited = True
        """Whether GPUs that may be rented are counted on."""
        self._working: set[str] = set()
        self._counted: tuple[float, dict[str, Resources]] = (0.0, {})

    def try_nodes(self) -> None:
        """Try the GPUs of the nodes that have joined since the last call."""
        tried = self._working | self.faults.keys()
        nodes = [node for node in live_nodes() if node["NodeID"] not in tried and has_gpu(node["Resources"])]
        testers = [_tester_on(node["NodeID"]) for node in nodes]
        answers = [tester.why_unusable.remote() for tester in testers]
        for node, tester, answer in zip(nodes, testers, answers, strict=True):
            try:
                cause = ray.get(answer)
            except RayError as error:
                cause = f"the process that tried it died ({last_line(error)}). `treesweep doctor` there may say why"
            ray.kill(tester)
            if cause:
                self.faults[node["NodeID"]] = (node["NodeManagerAddress"], cause)
            else:
                self._working.add(node["NodeID"])
        # Rented nodes are alike.
        self.awaited = self.awaited and bool(self._working or not self.faults)

    def give_up(self, minutes: float) -> bool:
        """Stop counting on GPUs that are yet to be rented. Return whether any were counted on."""
        if was_awaited := self.awaited:
            warn(f"no node with a GPU came in {minutes:g} minutes, so the CPUs go on alone. `ray status` says why")
        self.awaited = False
        return was_awaited

    def live(self) -> dict[str, Resources]:
        """Return the resources of each live node, less any GPU that cannot be used."""
        if time.monotonic() > self._counted[0]:
            nodes = {node["NodeID"]: node["Resources"] for node in live_nodes()}
            self._counted = time.monotonic() + _SECONDS_BETWEEN_COUNTS, nodes
        return {name: {**node, "GPU": 0} if name in self.faults else node for name, node in self._counted[1].items()}

    def growth(self, growth: Growth) -> Growth:
        return growth if self.awaited else replace(growth, kinds=tuple(({**k, "GPU": 0}, n) for k, n in growth.kinds))

    def may_come(self, growth: Growth) -> bool:
        """Whether a GPU that is not known to fail is there, or can be rented."""
        return any(map(has_gpu, [*self.live().values(), *self.growth(growth).nodes]))
