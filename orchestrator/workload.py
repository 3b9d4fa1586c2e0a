"""All that a sweep needs, read and checked before any training."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Split
from data_pipelines.demo import generate_demo
from data_pipelines.errors import InputError
from data_pipelines.layouts import read_source
from data_pipelines.local_copies import local_copy
from data_pipelines.norms import read_norms
from data_pipelines.partit.categories import count_part_types
from data_pipelines.partit.generator.write import REVISION, generate_partit
from data_pipelines.remote import Location, RemotePath
from data_pipelines.sentences import Vocabulary
from data_pipelines.shards import Shards
from data_pipelines.source import Source
from data_pipelines.text_features import BERT_WIDTH, TextFeatures
from data_pipelines.word_vectors import TRAINED_WIDTH, VectorSource, WordVectors
from models.config import Inputs
from orchestrator.console import say, warn
from orchestrator.evaluation.consensus import CONSENSUS
from orchestrator.imported import Imported, read_imported
from orchestrator.plan import Plan, Trial, make_plan, with_stages
from orchestrator.preflight import check_analysis, check_consensus, check_data, check_trials, warnings
from orchestrator.search.halving import SearchRecord
from orchestrator.spec.settings import Spec, SweepSettings
from orchestrator.store import Store


def to_run(progress: Mapping[Trial, int]) -> dict[Trial, int]:
    """Two names may share a trial, and the one with more epochs stands for both."""
    longest = {trial.id: trial for trial in sorted(progress, key=lambda trial: trial.epochs)}
    ordered = sorted(longest.values(), key=lambda trial: trial.depth)
    return {trial: progress[trial] for trial in ordered if progress[trial] < trial.epochs}


@dataclass(frozen=True)
class Workload:
    spec: Spec
    store: Store
    source: Source
    vectors: WordVectors | None
    inputs: Inputs
    plan: Plan
    texts: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """By split, if a model uses a text encoder's features."""
    norms: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By the name of their file, then by word."""
    imported: Mapping[str, Imported] = field(default_factory=dict)
    search: SearchRecord | None = None
    """The one that its row won."""

    @cached_property
    def train(self) -> Split:
        return self.source.corpus.split("train")

    @property
    def title(self) -> str:
        return f"{self.spec.settings.name} on {self.source.corpus.name}"

    def shards(self) -> Shards:
        """The store's copy of the data, which is written if it is not there."""
        shards = Shards(self.store.data(self.source.corpus.fingerprint))
        if not shards.exist():
            say("Converting the data to Parquet, once...")
            shards.write(self.source.corpus, self.source.parts.images() if self.source.parts else ())
        return shards

    def part_sides(self, trials: Iterable[Trial] | None = None) -> list[int]:
        """The sizes at which they read the part images. By default, the trials to run."""
        if not self.source.parts:
            return []
        sides = {trial.configuration.model.part_side for trial in (self.pending() if trials is None else trials)}
        return sorted(filter(None, sides))

    def finished_epochs(self, trial: Trial) -> int:
        return min(self.store.trial(trial.id).finished_epochs(), trial.epochs)

    def is_done(self, trial: Trial) -> bool:
        return self.finished_epochs(trial) == trial.epochs

    def progress(self) -> dict[Trial, int]:
        """The epochs that `trials` have. The store is asked once for each, since a bucket is slow to answer."""
        finished = cache(self.finished_epochs)
        rows = [trial for trials in self.plan.values() for trial in trials]
        stages = with_stages(trial for trial in rows if finished(trial) < trial.epochs)
        return {trial: finished(trial) for trial in [*rows, *stages]}

    def trials(self) -> list[Trial]:
        """Those of the table, and the earlier stages of those that are not done."""
        return list(self.progress())

    def pending(self) -> dict[Trial, int]:
        """The trials to run, earlier stages first, with the epochs that they have."""
        return to_run(self.progress())

    def describe_data(self) -> str:
        corpus = self.source.corpus
        sizes = ", ".join(f"{len(captions):,} {split}" for split, captions in corpus.captions.items())
        if corpus.objects:
            kind = "GENERATED, not the real set; " if corpus.generated else ""
            return f"Data: {corpus.name} ({kind}{sizes} objects; {corpus.count_parts():,} parts)."
        kind = "GENERATED, not real captions; " if corpus.generated else ""
        return f"Data: {corpus.name} ({kind}{sizes} captions; {self.inputs.image_size:,} image features)."


def _fetch(given: Location) -> Path:
    if isinstance(given, RemotePath):
        given.check()
        say(f"Fetching what is new of {given}...")
    return local_copy(given)


def _read_given(data: Location, store: Store) -> Source:
    if isinstance(data, Path):
        return read_source(data)
    if isinstance(store.root, RemotePath) and store.root.host == data.host and store.root.key.is_relative_to(data.key):
        raise InputError(f"data={data} is copied whole, and out={store.root} lies in it. Give each a folder of its own")
    copy = _fetch(data)
    try:
        return read_source(copy)
    except InputError as error:
        raise InputError(str(error).replace(str(copy), data.without_options)) from None


def _read(settings: SweepSettings, store: Store, *, dry_run: bool) -> Source:
    if settings.data is not None:
        return _read_given(settings.data, store)
    if settings.generate == "captions":
        return generate_demo()
    folder = store.generated / f"partit-{REVISION}"
    if folder.exists():
        return read_source(folder)
    with tempfile.TemporaryDirectory() as scratch:
        if dry_run:
            folder = Path(scratch) / folder.name
        say("Generating a set in the layout of PartIt" + ("..." if dry_run else f", once, in {folder}..."))
        generate_partit(folder)
        return read_source(folder)


def _read_norms(paths: Sequence[Location], vocabulary: Vocabulary) -> dict[str, dict[str, float]]:
    found = {}
    for path in map(_fetch, dict.fromkeys(paths)):
        if not (known := {word: rating for word, rating in read_norms(path).items() if word in vocabulary.ids}):
            raise InputError(f"{path}: none of its words is in the vocabulary")
        found[str(path) if path.name in found else path.name] = known
    return found


def load_workload(spec: Spec, *, dry_run: bool = False) -> Workload:
    """A dry run writes nothing, and neither trains word vectors nor runs a text encoder."""
    settings, models = spec.settings, [configuration.model for configuration in spec.with_stages()]
    store = Store(settings.out.resolve())
    store.exists()
    source = _read(settings, store, dry_run=dry_run)
    corpus = source.corpus
    vector_file = _fetch(settings.fasttext) if settings.fasttext else None
    vector_source = VectorSource(corpus, store.word_vectors, vector_file, source.word_vectors)
    needs_vectors = any(model.uses_word_vectors for model in models)
    must_train = needs_vectors and vector_source.must_train
    vectors = vector_source.load(keep=not dry_run) if needs_vectors and not must_train else None
    text_source = TextFeatures(corpus, settings.text_model, store.text_features)
    text_model = text_source.identity if any(model.uses_text_features for model in models) else None
    inputs = Inputs.of_sizes(
        vocabulary_size=len(corpus.vocabulary),
        image_size=corpus.images["train"].features.shape[1] if corpus.images else 0,
        vector_size=TRAINED_WIDTH if must_train else 0,
        part_types=count_part_types(corpus.categories),
        text_size=BERT_WIDTH if text_model else 0,
    )

    norms = _read_norms(settings.norms, corpus.vocabulary)
    taken = [own.name for own in spec.with_stages()] + ([CONSENSUS] if settings.consensus.of else [])
    imported = read_imported(settings.trees, corpus.captions["test"], taken)
    check_consensus(spec, imported)

    def assemble(vectors: WordVectors | None, texts: Mapping[str, NDArray[np.float32]]) -> Workload:
        known = replace(inputs, word_vectors=vectors.matrix) if vectors else inputs
        known = replace(known, text_size=texts["train"].shape[1]) if texts else known
        fingerprint = vectors.fingerprint if vectors else "not yet trained"
        plan = make_plan(
            spec, data=corpus.fingerprint, word_vectors=fingerprint, text_model=text_model, categories=corpus.categories
        )
        return Workload(spec, store, source, vectors, known, plan, texts, norms, imported)

    draft = assemble(vectors, {})
    check_data(spec, corpus, draft.inputs)
    check_analysis(spec, source)
    check_trials(with_stages(trial for own in draft.plan.values() for trial in own), draft.train, draft.inputs)
    for warning in warnings(spec, source, store):
        warn(warning)
    if dry_run:
        return draft

    store.create()
    if must_train:
        say(f"Training fastText vectors on {len(corpus.captions['train']):,} captions, once for this data...")
        vectors = vector_source.load()
    if text_model and not text_source.path.exists():
        say(f"Encoding the sentences with {settings.text_model}, once for this data...")
    return assemble(vectors, text_source.load() if text_model else {})
