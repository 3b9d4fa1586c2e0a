"""The forms in which a trial can train, how quick each is, and the batch of data on which that is measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from data_pipelines.corpus import Images, Split
from data_pipelines.features.controls import with_images
from data_pipelines.storage.pixels import Pixels
from models.config import Inputs
from orchestrator.spec.plan import Trial, inputs_of
from orchestrator.workload.workload import Workload

Form = Literal["cpu", "gpu", "packed", "graphs"]
FORMS: Mapping[Form, str] = {
    "cpu": "the CPU",
    "gpu": "a GPU",
    "packed": "a GPU, with the seeds packed",
    "graphs": "a GPU, with the seeds packed in CUDA graphs",
}
PACKED_FORMS: tuple[Form, ...] = ("packed", "graphs")
MOST_TOGETHER = 10


class Pace(NamedTuple):
    seconds: float
    """The time of an epoch. In a packed form, that is an epoch of all the seeds."""
    gpu_share: float = 0


@dataclass(frozen=True)
class Paces:
    by_group: dict[str, dict[Form, Pace]] = field(default_factory=dict)
    """The forms that gave the CPU's values, for each group of trials that learns."""
    faults: list[str] = field(default_factory=list)
    """Why the other forms that were tried are not used."""


@dataclass(frozen=True)
class SampleBatch:
    """A typical batch of a group of trials, and how much they have still to train."""

    trial_id: str
    batch: Split
    inputs: Inputs
    steps: int
    """The number of steps in an epoch."""
    epochs: int
    """The epochs left, over all the seeds."""
    pack_size: int
    """The number of seeds that would be packed, or 0 if they cannot be."""


def can_train_together(trial: Trial) -> bool:
    model = trial.configuration.model
    settings = trial.configuration.train
    if not model.trains_together or settings is None:
        return False
    # A pack has one training set, and each seed of a control has its own.
    return (
        settings.optimiser == "adam"
        and not (settings.similar or settings.least_steps or settings.steps)
        and settings.images == "real"
    )


def _sample_batch(workload: Workload, seeds: Mapping[Trial, int]) -> SampleBatch:
    from data_pipelines.batching import shuffled_rows

    trial = next(iter(seeds))
    model = trial.configuration.model
    settings = trial.configuration.train
    inputs = inputs_of(trial, workload.inputs)
    assert settings
    split = trial.text.read_split(workload.train.of_categories(trial.train_on))
    first = settings.in_epoch(1)
    limits = {"max_length": first.max_length, "max_parts": first.max_parts}
    batches = shuffled_rows(split, size=settings.batch_size, seed=0, similar=settings.similar, **limits)
    batch = split.select(sorted(batches, key=lambda rows: split.sentences.lengths[rows].sum())[len(batches) // 2])
    # Noise stands in for what is slow to make, and may not have been made yet.
    if batch.objects and model.part_side:
        batch = with_images(replace(batch, pixels=Pixels(Path(), model.part_side)), "random", seed=0)
    if batch.images:
        batch = replace(batch, images=Images(batch.images.features[batch.images.rows], np.arange(len(batch.sentences))))
    if model.uses_text_features:
        texts = np.random.default_rng(0).standard_normal((len(batch.sentences), inputs.text_size), dtype=np.float32)
        batch = replace(batch, texts=texts)
        batch = replace(batch, sentences=trial.text.with_features(batch))
    pack_size = min(len(seeds), MOST_TOGETHER) if can_train_together(trial) and not workload.is_streamed else 0
    epochs = sum(seed.epochs - finished for seed, finished in seeds.items())
    return SampleBatch(
        trial.id, batch, inputs, settings.steps or max(len(batches), settings.least_steps), epochs, pack_size
    )


def by_group(trials: Iterable[Trial]) -> list[list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.group, []).append(trial)
    return list(groups.values())


def sample_batches(workload: Workload, pending: Mapping[Trial, int]) -> list[SampleBatch]:
    groups = by_group(trial for trial in pending if trial.configuration.train)
    return [_sample_batch(workload, {trial: pending[trial] for trial in group}) for group in groups]
