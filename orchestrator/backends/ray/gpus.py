"""Find out which of a cluster's GPUs torch can use, and how quick the trials are on them."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from data_pipelines.errors import one_line
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.backends.ray.nodes import live_nodes
from orchestrator.console import say, warn
from orchestrator.scheduling.balance import Capacity
from orchestrator.scheduling.placement import Growth, Resources, has_gpu, places_on
from orchestrator.spec.plan import Trial
from orchestrator.workload.paces import Paces, SampleBatch

MINUTES_FOR_A_GPU = 10.0
"""How long CPUs that could train wait for a GPU to be rented."""
_SECONDS_BETWEEN_COUNTS = 2.0


class GpusAbsent(Exception):
    """The jobs that wait for a GPU should go to the CPUs, since none has come."""


@cache
def warn_of_gpu(machine: str, cause: str) -> None:
    warn(f"the GPU of {machine} cannot be used, so its trials train on the CPU: {cause}")


class _Tester:
    """An actor on a node with GPUs. It asks Ray for none, since another sweep may hold them all for hours."""

    def why_unusable(self) -> str | None:
        from data_pipelines.features.devices import why_unusable

        return why_unusable()

    def measure(self, bundle: CodeBundle, samples: Sequence[SampleBatch], workers: int, threads: int) -> Paces:
        import torch

        from orchestrator.training.loop import prepare_process
        from orchestrator.training.measuring import measure

        bundle.why_unusable()
        device = torch.device("cuda")
        prepare_process(threads=threads, device=device)
        return measure(bundle.trials(), samples, workers=workers, device=device)


def _last_line(error: RayError) -> str:
    return one_line(str(error).strip().rpartition("\n")[2], 160)


class Gpus:
    """What is known of the cluster's GPUs. Each node's are tried once."""

    def __init__(self) -> None:
        self.faults: dict[str, tuple[str, str]] = {}
        """The address of each node whose GPUs cannot be used, and the cause, by the node's id."""
        self.awaited = True
        """Whether GPUs that may be rented are counted on."""
        self._working: set[str] = set()
        self._testers: dict[str, Any] = {}
        self._counted: tuple[float, list[Resources]] = (0.0, [])

    def _tester(self, node_id: str) -> Any:
        if node_id not in self._testers:
            there = NodeAffinitySchedulingStrategy(node_id, soft=False)
            self._testers[node_id] = ray.remote(_Tester).options(num_cpus=0, scheduling_strategy=there).remote()
        return self._testers[node_id]

    def try_nodes(self) -> None:
        """Try the GPUs of the nodes that have joined since the last call."""
        tried = self._working | self.faults.keys()
        nodes = [node for node in live_nodes() if node["NodeID"] not in tried and has_gpu(node["Resources"])]
        for node, answer in [(node, self._tester(node["NodeID"]).why_unusable.remote()) for node in nodes]:
            try:
                cause = ray.get(answer)
            except RayError as error:
                cause = f"the process that tried it died ({_last_line(error)}). `treesweep doctor` there may say why"
            if cause:
                self.faults[node["NodeID"]] = (node["NodeManagerAddress"], cause)
            else:
                self._working.add(node["NodeID"])
        # Rented nodes are alike.
        self.awaited = self.awaited and bool(self._working or not self.faults)

    def rent_one(self, minutes: float) -> None:
        """Have the cluster add a node with a GPU, and try it."""
        say("Waiting for a node with a GPU, to measure where the trials are quickest...")
        demand = ray.remote(num_cpus=0, num_gpus=1)(lambda: None).remote()
        if not ray.wait([demand], timeout=60 * minutes)[0]:
            ray.cancel(demand)
            self.give_up(minutes)
        self.try_nodes()

    def give_up(self, minutes: float) -> bool:
        """Stop counting on GPUs that are yet to be rented. Return whether any were counted on."""
        if was_awaited := self.awaited:
            warn(f"no node with a GPU came in {minutes:g} minutes, so the CPUs go on alone. `ray status` says why")
        self.awaited = False
        return was_awaited

    def live(self) -> list[Resources]:
        """Return the resources of the live nodes, less the GPUs that cannot be used."""
        return [{**node["Resources"], **({"GPU": 0} if node["NodeID"] in self.faults else {})} for node in live_nodes()]

    def growth(self, growth: Growth) -> Growth:
        return growth if self.awaited else replace(growth, kinds=tuple(({**k, "GPU": 0}, n) for k, n in growth.kinds))

    def capacity(self, growth: Growth, cpus_per_trial: int) -> Capacity:
        """Count what the cluster has or, if that is more, what it may grow to."""
        if time.monotonic() > self._counted[0]:
            self._counted = time.monotonic() + _SECONDS_BETWEEN_COUNTS, self.live()
        wanted = {"CPU": cpus_per_trial, "GPU": 0}
        rented = self.growth(growth).kinds
        counts = [
            Capacity(
                sum(count * places_on(node, wanted) for node, count in nodes),
                sum(count * int(node.get("GPU", 0)) for node, count in nodes if places_on(node, wanted)),
            )
            for nodes in ([(node, 1) for node in self._counted[1]], rented)
        ]
        return Capacity(max(1, *(count.workers for count in counts)), max(count.gpus for count in counts))

    def measure(self, trials: Mapping[Trial, int], samples: Sequence[SampleBatch], workers: int, threads: int) -> Paces:
        """Measure on one node whose GPUs work. If none does, no trial gets a pace."""
        for node_id in sorted(self._working & {node["NodeID"] for node in live_nodes()})[:1]:
            try:
                paces: Paces = ray.get(
                    self._tester(node_id).measure.remote(CodeBundle(trials), samples, workers, threads)
                )
            except RayError as error:
                return Paces(faults=[f"measuring on a GPU failed, so CPUs train the trials: {_last_line(error)}"])
            return paces
        return Paces()

    def dismiss_testers(self) -> None:
        """End the actors, each of which holds some memory of every GPU on its node."""
        while self._testers:
            with suppress(RayError):
                ray.kill(self._testers.popitem()[1])
