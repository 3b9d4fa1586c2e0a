"""All that a sweep needs, read and checked before any training."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from data_pipelines.demo import generate_demo
from data_pipelines.errors import InputError
from data_pipelines.mscoco import read_mscoco
from data_pipelines.sentences import UNKNOWN
from data_pipelines.source import Source
from data_pipelines.word_vectors import TRAINED_WIDTH, VectorSource, WordVectors
from models.config import Inputs
from orchestrator.console import say, warn
from orchestrator.plan import Plan, Trial, make_plan
from orchestrator.results.record import read_record
from orchestrator.spec.settings import Spec
from orchestrator.store import Store

_SUSPECT_UNKNOWN_SHARE = 0.1


@dataclass(frozen=True)
class Workload:
    spec: Spec
    store: Store
    source: Source
    vectors: WordVectors | None
    inputs: Inputs
    plan: Plan

    def finished_epochs(self, trial: Trial) -> int:
        return min(self.store.trial(trial.id).finished_epochs(), trial.epochs)

    def is_done(self, trial: Trial) -> bool:
        return self.finished_epochs(trial) == trial.epochs

    def pending(self) -> dict[Trial, int]:
        """The trials to run, each once though two names may share it, with the epochs that they have."""
        distinct = {trial.id: trial for trials in self.plan.values() for trial in trials}
        return {trial: self.finished_epochs(trial) for trial in distinct.values() if not self.is_done(trial)}

    def describe_data(self) -> str:
        corpus = self.source.corpus
        sizes = ", ".join(f"{len(captions):,} {split}" for split, captions in corpus.captions.items())
        kind = "GENERATED, not real captions; " if corpus.generated else ""
        return f"Data: {corpus.name} ({kind}{sizes} captions; {self.inputs.image_size:,} image features)."


def _check(spec: Spec, source: Source, inputs: Inputs) -> None:
    shortest = min(caption.count(" ") + 1 for caption in source.corpus.captions["train"])
    for configuration in spec.configurations:
        if conflict := configuration.model.conflict(inputs.for_model(configuration.model)):
            raise InputError(f"{configuration.name}: {conflict}")
        if configuration.train and (limit := configuration.train.max_length) and limit < shortest:
            raise InputError(f"train.max_length={limit} leaves no caption: the shortest has {shortest} words")


def _warnings(spec: Spec, source: Source, store: Store) -> Iterator[str]:
    settings, corpus = spec.settings, source.corpus
    for gold in source.gold.values():
        yield from gold.warnings
    if "test" not in source.gold:
        yield f"{settings.data} has neither test_trees.txt nor test_ground-truth.txt: there will be self-F1, but no F1"
    unknown = (corpus.vocabulary.encode(corpus.captions["dev"]).ids == UNKNOWN).mean()
    if unknown > _SUSPECT_UNKNOWN_SHARE:
        yield f"{unknown:.0%} of the dev captions' words are not in vocab.pkl: is it theirs, and are they tokenised?"
    if settings.seeds < 2:
        yield "with fewer than two seeds nothing can be selected by agreement: the last epoch is used"
    with suppress(InputError):  # no earlier results
        earlier = read_record(store.sweep(settings.name))
        names = {configuration.name for configuration in spec.configurations}
        if earlier.data.fingerprint != corpus.fingerprint or not earlier.selected.keys() <= names:
            yield (
                f"this replaces the results in {store.sweep(settings.name)} ({len(earlier.selected)} configurations "
                f"on {earlier.data.name}); name= would keep both. Their trials stay, and their command rebuilds them"
            )


def load_workload(spec: Spec, *, dry_run: bool = False) -> Workload:
    """A dry run writes nothing, and does not train word vectors."""
    settings = spec.settings
    store = Store(settings.out.resolve())
    store.exists()
    source = generate_demo() if settings.data is None else read_mscoco(settings.data)
    corpus = source.corpus
    vector_source = VectorSource(corpus, store.word_vectors, settings.fasttext, source.word_vectors)
    needs_vectors = any(configuration.model.uses_word_vectors for configuration in spec.configurations)
    must_train = needs_vectors and vector_source.must_train
    vectors = vector_source.load(keep=not dry_run) if needs_vectors and not must_train else None
    words, features = len(corpus.vocabulary), corpus.images["train"].features.shape[1]
    inputs = (
        Inputs.of_sizes(vocabulary_size=words, image_size=features, vector_size=TRAINED_WIDTH)
        if must_train
        else Inputs(words, features, vectors.matrix if vectors else None)
    )
    _check(spec, source, inputs)

    for warning in _warnings(spec, source, store):
        warn(warning)

    if not dry_run:
        store.create()
        if must_train:
            say(f"Training fastText vectors on {len(corpus.captions['train']):,} captions, once for this data...")
            vectors = vector_source.load()
            inputs = Inputs(words, features, vectors.matrix)
    fingerprint = vectors.fingerprint if vectors else "not yet trained"
    return Workload(
        spec, store, source, vectors, inputs, make_plan(spec, data=corpus.fingerprint, word_vectors=fingerprint)
    )
