"""The trials of a sweep, their data, and how far the store has come with them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Corpus, Split
from data_pipelines.errors import Damaged
from data_pipelines.features.controls import with_images
from data_pipelines.features.word_vectors import WordVectors
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.storage.arrays import row_blocks
from data_pipelines.storage.checksums import check_seal, checksum, chunks_of
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.pixels import Pixels
from data_pipelines.storage.streamed_features import StreamedFeatures
from data_pipelines.text.text_input import TextInput
from models.config import Inputs
from orchestrator.console import say
from orchestrator.spec.plan import Plan, Trial, seed_of, with_stages
from orchestrator.spec.settings import Spec
from orchestrator.spec.teachers import OutsideTeacher
from orchestrator.store.layout import Store


def too_long(trial: Trial, train: Split, epoch: int) -> tuple[int, int]:
    """Return how many of a trial's training items are over its limits in that epoch, and how many it has."""
    assert trial.configuration.train
    settings = trial.configuration.train.in_epoch(epoch)
    fits = trial.text.read_split(train).within(max_length=settings.max_length, max_parts=settings.max_parts)
    usable = fits[train.objects.rows_of(trial.train_on)] if train.objects else fits
    return int((~usable).sum()), len(usable)


def count_steps(trial: Trial, train: Split) -> int:
    """Return the steps of all of a trial's epochs, for a model that takes the usual batches of sentences."""
    settings = trial.configuration.train
    if not settings:
        return 0
    if settings.steps:
        return trial.epochs * settings.steps
    read = trial.text.read_split(train)
    steps = 0
    for epoch in range(1, trial.epochs + 1):
        usable = read.within(max_length=settings.in_epoch(epoch).max_length, max_parts=settings.max_parts).sum()
        batches = max(1, math.ceil(usable / settings.batch_size))
        steps += batches * max(1, math.ceil(settings.least_steps / batches))
    return steps


def to_run(progress: Mapping[Trial, int]) -> dict[Trial, int]:
    """Return the unfinished trials, stages first. Of two names that share a trial, the one with more epochs stays."""
    longest = {trial.id: trial for trial in sorted(progress, key=lambda trial: trial.epochs)}
    ordered = sorted(longest.values(), key=lambda trial: trial.depth)
    return {trial: progress[trial] for trial in ordered if progress[trial] < trial.epochs}


class TrainingSource(Protocol):
    """The part of a data set that has no gold."""

    @property
    def corpus(self) -> Corpus: ...

    def part_images(self) -> Iterable[tuple[str, bytes]]: ...


@dataclass(frozen=True)
class Workload:
    spec: Spec
    store: Store
    source: TrainingSource
    vectors: WordVectors | None
    inputs: Inputs
    plan: Plan
    text: TextInput = field(kw_only=True)
    """What the data set decides of how text is read."""
    texts: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """A text encoder's features, by split, if a model uses them."""
    teacher_trees: Mapping[str, Brackets] = field(default_factory=dict, kw_only=True)
    """The trees of the training sentences in each teacher's file, by their fingerprint."""
    teacher_files: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """Those fingerprints, by the file's path."""

    @property
    def corpus(self) -> Corpus:
        return self.source.corpus

    @cached_property
    def train(self) -> Split:
        return self.corpus.split("train")

    @property
    def title(self) -> str:
        return f"{self.spec.settings.name} on {self.corpus.name}"

    @property
    def is_streamed(self) -> bool:
        """Whether the image features are over the memory budget, so that trials read them from disk."""
        return sum(images.features.nbytes for images in self.corpus.images.values()) > self.spec.settings.memory * 1e9

    def shards(self) -> Shards:
        """The store's copy of the data, which is written if it is not there."""
        shards = Shards(self.store.data(self.corpus.fingerprint))
        if not shards.exist():
            say("Converting the data to Parquet, once...")
            shards.write(self.corpus, self.source.part_images())
        return shards

    def training_data(self, stored: Mapping[str, Split], pixels: Mapping[int, Pixels]) -> "TrainingData":
        """Return what trials get, given the splits as read from the store. Refuse any that are not the data's own."""
        splits = {}
        folder = self.store.data(self.corpus.fingerprint)
        for name, split in stored.items():
            ours = self.train if name == "train" else self.corpus.split(name)
            pairs: list[tuple[ArrayLike, ArrayLike]] = [(split.sentences.ids, ours.sentences.ids)]
            pairs += [(split.sentences.lengths, ours.sentences.lengths)]
            pairs += [(split.images.rows, ours.images.rows)] if split.images and ours.images else []
            if not all(np.array_equal(*pair) for pair in pairs):
                raise Damaged(folder / MANIFEST, f"the {name} sentences beside it are not the data's")
            features = split.images.features if split.images else None
            if isinstance(features, StreamedFeatures):
                if checksum(chunks_of(local_copy(features.path))) != self.corpus.feature_checksums[name]:
                    raise Damaged(features.path)
            elif (
                split.images
                and checksum(block.data for _, block in row_blocks(split.images.features))
                != self.corpus.feature_checksums[name]
            ):
                raise Damaged(folder / MANIFEST, f"the {name} features beside it are not the data's")
            # The shards have only the word ids.
            splits[name] = replace(split, sentences=ours.sentences)
        for decoded in pixels.values():
            check_seal(decoded.path)
        return self.data_of(splits, pixels)

    def data_of(self, splits: Mapping[str, Split], pixels: Mapping[int, Pixels]) -> "TrainingData":
        """Add to the splits all else that trials read."""
        with_texts = {name: replace(split, texts=self.texts.get(name)) for name, split in splits.items()}
        teachers = (teacher for row in self.spec.with_stages() for teacher in row.staging.teachers)
        needs_lines = any(isinstance(teacher, OutsideTeacher) for teacher in teachers)
        lines = self.corpus.captions["train"] if needs_lines else ()
        return TrainingData(with_texts, self.inputs, pixels, self.teacher_trees, lines)

    def part_sides(self, trials: Iterable[Trial] | None = None) -> list[int]:
        """Return the sizes at which `trials` read the part images; by default, those of the pending trials."""
        if not self.corpus.objects:
            return []
        sides = {trial.configuration.model.part_side for trial in (self.pending() if trials is None else trials)}
        return sorted(filter(None, sides))

    def finished_epochs(self, trial: Trial) -> int:
        return min(self.store.trial(trial.id).finished_epochs(), trial.epochs)

    def is_done(self, trial: Trial) -> bool:
        return self.finished_epochs(trial) == trial.epochs

    def progress(self) -> dict[Trial, int]:
        """Return the epochs that each trial need not train again. A bucket is slow, so it is asked once for each."""
        finished = cache(lambda trial: self.store.trial(trial.id).kept_epochs(trial.epochs))
        rows = [trial for trials in self.plan.values() for trial in trials]
        stages = with_stages(trial for trial in rows if finished(trial) < trial.epochs)
        return {trial: finished(trial) for trial in [*rows, *stages]}

    def trials(self) -> list[Trial]:
        """Return the table's trials, and the earlier stages of those that are not done."""
        return list(self.progress())

    def pending(self) -> dict[Trial, int]:
        """The trials to run, earlier stages first, with the epochs that they have."""
        return to_run(self.progress())

    def describe_data(self) -> str:
        corpus = self.corpus
        sizes = ", ".join(f"{len(captions):,} {split}" for split, captions in corpus.captions.items())
        if corpus.objects:
            kind = "GENERATED, not the real set; " if corpus.generated else ""
            return f"Data: {corpus.name} ({kind}{sizes} objects; {corpus.count_parts():,} parts)."
        kind = f"GENERATED, not real {corpus.noun}s; " if corpus.generated else ""
        features = f"; {self.inputs.image_size:,} image features" if corpus.images else ""
        return f"Data: {corpus.name} ({kind}{sizes} {corpus.noun}s{features})."


@dataclass(frozen=True)
class TrainingData:
    splits: Mapping[str, Split]
    inputs: Inputs
    pixels: Mapping[int, Pixels] = field(default_factory=dict)
    """The decoded part images, by the length of their side."""
    teacher_trees: Mapping[str, Brackets] = field(default_factory=dict)
    lines: Sequence[str] = ()
    """The training sentences as text. Only a user's own teacher reads them."""

    def is_trained_on(self, trial: Trial) -> NDArray[np.bool_]:
        """Flag the training sentences of the trial's categories."""
        train = self.splits["train"]
        if train.objects and trial.train_on:
            return np.isin(train.objects.categories, trial.train_on)
        return np.ones(len(train.sentences), dtype=bool)

    def split_for(self, trial: Trial, name: str) -> Split:
        """Return a trial's part of a split, with every token. `Trial.text` gives what its model sees of that."""
        split = self.splits[name].of_categories(trial.train_on if name == "train" else trial.test_on)
        side = trial.configuration.model.part_side
        split = replace(split, pixels=self.pixels[side]) if side and split.objects else split
        settings = trial.configuration.train
        return with_images(split, settings.images, seed_of(trial, "images")) if settings and name == "train" else split
