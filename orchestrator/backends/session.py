"""A sweep's time on Ray, which is started or joined only if there is something to train."""

import sys
from collections.abc import Collection, Mapping
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_pipelines.arrays import let_go
from orchestrator.backends.cluster import address_of, connect, growth_ahead, trial_resources
from orchestrator.backends.nodes import check_nodes
from orchestrator.backends.packing import Vigil, describe, most_places
from orchestrator.console import say
from orchestrator.plan import Trial
from orchestrator.presence import Presence
from orchestrator.progress import Progress
from orchestrator.workload import Workload

if TYPE_CHECKING:
    from orchestrator.training import TrainingData


class Session(ExitStack):
    def __init__(self, workload: Workload, presence: Presence) -> None:
        super().__init__()
        self._workload, self._presence, self._settings = workload, presence, workload.spec.settings
        self._shared: tuple[set[int], Any] | None = None
        """The sides of the part images in Ray's copy of the data, and that copy. A search trains many times."""

    @cached_property
    def _scratch(self) -> Path:
        address = address_of(self._settings)
        say("Starting Ray..." if address == "local" else f"Connecting to Ray at {address}...")
        # Ray prints news of a dead worker on standard output, which is for results.
        self.enter_context(redirect_stdout(sys.stderr))
        return self.enter_context(connect(self._settings))

    def _read(self, sides: Collection[int]) -> "TrainingData":
        from orchestrator.backends.ray_data import dismiss_helpers, read_splits, stream_pixels
        from orchestrator.training import TrainingData

        workload, parts = self._workload, self._workload.source.corpus.count_parts()
        shards = workload.shards()
        pixels = {side: shards.pixels(side) for side in sides}
        for own in pixels.values():
            if not own.is_whole(parts):
                say(f"Decoding {parts:,} part images at {own.side} x {own.side}, once...")
                stream_pixels(shards, own)
        # The trials get their copy from Ray, and the driver's own is not needed until the report.
        for images in workload.source.corpus.images.values():
            let_go(images.features)
        splits = {name: replace(split, texts=workload.texts.get(name)) for name, split in read_splits(shards).items()}
        if address_of(self._settings) == "local":
            dismiss_helpers()
        return TrainingData(splits, workload.inputs, pixels)

    def train(self, pending: Mapping[Trial, int], afresh: Collection[Trial], progress: Progress) -> None:
        scratch, settings, sides = self._scratch, self._settings, self._workload.part_sides(pending)
        from orchestrator.backends.tune import run_trials, share

        resources = trial_resources(settings, part_side=max(sides, default=0))
        growth = growth_ahead(settings)
        check_nodes(self._presence.file, growth, pending)
        if address_of(settings) != "local" or resources["GPU"]:
            say(f"Each trial takes {describe(resources)}.")
        if not self._shared or not self._shared[0].issuperset(sides):
            self._shared = set(sides), share(self._read(sides))
        self._presence.activity = progress.activity
        with progress:
            run_trials(
                list(pending),
                store=self._workload.store,
                data=self._shared[1],
                resources=resources,
                scratch=scratch,
                listener=progress,
                presence=self._presence,
                afresh=afresh,
                together=settings.together,
                places=most_places(resources, growth),
                on_idle=Vigil(resources, settings.node_wait),
            )
