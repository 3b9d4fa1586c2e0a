"""A sweep's Ray session. Ray is started or joined only if there is something to train."""

import sys
from collections.abc import Collection, Mapping
from contextlib import ExitStack, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.backends.ray.cluster import address_of, connect, growth_ahead
from orchestrator.backends.ray.nodes import await_first_worker, check_nodes, most_places
from orchestrator.console import say
from orchestrator.scheduling.schedule import ProgressListener
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.claims import Claims
from orchestrator.workload.workload import Workload

if TYPE_CHECKING:
    from orchestrator.backends.ray.gpus import Gpus
    from orchestrator.workload.workload import TrainingData


class Connection(ExitStack):
    """One Ray for all the sweeps of a command."""

    def __init__(self, settings: SweepSettings) -> None:
        super().__init__()
        self._settings = settings

    @cached_property
    def scratch(self) -> Path:
        address = address_of(self._settings)
        say("Starting Ray..." if address == "local" else f"Connecting to Ray at {address}...")
        # Ray prints news of a dead worker on standard output, which is for results.
        self.enter_context(redirect_stdout(sys.stderr))
        return self.enter_context(connect(self._settings))

    @cached_property
    def gpus(self) -> "Gpus":
        from orchestrator.backends.ray.gpus import Gpus

        return Gpus()


class Session:
    """Trains the trials of one sweep."""

    def __init__(self, workload: Workload, claims: Claims, connection: Connection) -> None:
        self._connection = connection
        self._workload = workload
        self._claims = claims
        self._settings = workload.spec.settings
        self._shared: tuple[set[int], Any] | None = None
        """The sides of the part images in Ray's copy of the data, and that copy. A search trains many times."""

    def _read(self, sides: Collection[int]) -> "TrainingData":
        from orchestrator.backends.ray.data import dismiss_helpers, read_splits, stream_pixels

        workload = self._workload
        parts = self._workload.corpus.count_parts()
        shards = workload.shards()
        pixels = {side: shards.pixels(side) for side in sides}
        for decoded in pixels.values():
            if not decoded.is_whole(parts):
                say(f"Decoding {parts:,} part images at {decoded.side} x {decoded.side}, once...")
                stream_pixels(shards, decoded)
        if workload.is_streamed:
            say(f"The image features are over memory={self._settings.memory:g} GB, so they are streamed from disk.")
        splits = read_splits(shards, streamed=workload.is_streamed)
        if address_of(self._settings) == "local":
            dismiss_helpers()
        return workload.training_data(splits, pixels)

    def train(self, pending: Mapping[Trial, int], afresh: Collection[Trial], progress: ProgressListener) -> None:
        self._workload.shards()  # before Ray takes its time to start, while the data is as it was read
        scratch = self._connection.scratch
        settings = self._settings
        sides = self._workload.part_sides(pending)
        from orchestrator.backends.ray.placing import place
        from orchestrator.backends.ray.tune import run_trials, share

        await_first_worker(settings, growth_ahead(settings))
        growth = growth_ahead(settings)  # a node may have joined during the wait
        check_nodes(self._claims.file, growth, pending)
        placement = place(settings, pending, self._connection.gpus, growth)
        if not self._shared or not self._shared[0].issuperset(sides):
            self._shared = set(sides), share(self._read(sides))
        self._claims.activity = progress.activity
        with progress:
            run_trials(
                list(pending),
                store=self._workload.store,
                data=self._shared[1],
                resources=placement.resources,
                scratch=scratch,
                listener=progress,
                claims=self._claims,
                afresh=afresh,
                together=settings.together,
                places=most_places(placement.resources, growth),
                on_idle=placement.on_idle,
                seating=placement.seating,
            )
