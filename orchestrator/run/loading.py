"""Read all that a sweep needs, and check it, before any training."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.features.text_encoder import BERT_WIDTH, TextEncoder
from data_pipelines.features.word_vectors import TRAINED_WIDTH, VectorSource, WordVectors
from data_pipelines.formats.norms import read_norms
from data_pipelines.sentences import Vocabulary
from data_pipelines.sources.demo import generate_demo
from data_pipelines.sources.layouts import read_source
from data_pipelines.sources.partit.categories import count_part_types
from data_pipelines.sources.partit.generator import ambiguous
from data_pipelines.sources.partit.generator.write import REVISION, SIZES, generate_partit
from data_pipelines.sources.sampling import sampled_rows, with_sample
from data_pipelines.sources.source import Source
from data_pipelines.storage.checksums import check_generated, folder_checksum, seal
from data_pipelines.storage.files import digest
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.remote import Location, RemotePath, locate
from data_pipelines.text.text_input import TextInput
from models.config import Inputs
from orchestrator.console import say, warn
from orchestrator.results.imported_trees import read_imported, read_parse
from orchestrator.results.snapshot import stored_test_sets
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.run.checks import (
    check_analysis,
    check_consensus,
    check_data,
    check_memory,
    check_scoring,
    check_trials,
    warnings,
)
from orchestrator.run.text_features import text_features
from orchestrator.selection.consensus import CONSENSUS
from orchestrator.spec.plan import make_plan, with_stages
from orchestrator.spec.settings import Spec, SweepSettings
from orchestrator.store.earlier import under_stored_id, with_stored_hashes, with_stored_selection
from orchestrator.store.layout import Store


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
    folder = store.generated / f"{settings.generate}-{REVISION}"
    if folder.exists():
        check_generated(folder)
        return read_source(folder)
    with tempfile.TemporaryDirectory() as scratch:
        if dry_run:
            folder = Path(scratch) / folder.name
        say("Generating a set in the layout of PartIt" + ("..." if dry_run else f", once, in {folder}..."))
        is_ambiguous = settings.generate == "ambiguous"
        generate_partit(folder, sizes=ambiguous.SIZES if is_ambiguous else SIZES, ambiguous=is_ambiguous)
        seal(folder, folder_checksum(folder))
        return read_source(folder)


def _read_norms(paths: Sequence[Location], vocabulary: Vocabulary) -> dict[str, dict[str, float]]:
    found = {}
    for path in map(_fetch, dict.fromkeys(paths)):
        known = {word: rating for word, rating in read_norms(path).items() if word in vocabulary.ids}
        if not known:
            raise InputError(f"{path}: none of its words is in the vocabulary")
        found[str(path) if path.name in found else path.name] = known
    return found


def load_sweep(spec: Spec, *, dry_run: bool = False, may_join_ray: bool = False) -> Sweep:
    """Read and check a sweep's inputs. A dry run writes nothing, and makes no word vectors or text features."""
    settings = spec.settings
    models = [configuration.model for configuration in spec.with_stages()]
    store = Store(settings.out.resolve())
    store.exists()
    whole = _read(settings, store, dry_run=dry_run)
    source = with_sample(whole, spec.sentences)
    corpus = source.corpus
    spec = with_stored_selection(spec, store, corpus.fingerprint)
    spec = with_stored_hashes(spec, store)
    vector_file = _fetch(settings.fasttext) if settings.fasttext else None
    vector_source = VectorSource(corpus, store.word_vectors, vector_file, source.word_vectors, whole.corpus.vocabulary)
    needs_vectors = any(model.uses_word_vectors for model in models)
    must_train = needs_vectors and vector_source.must_train
    vectors = vector_source.load(keep=not dry_run) if needs_vectors and not must_train else None
    encoder = TextEncoder.named(settings.text_model) if any(model.uses_text_features for model in models) else None
    text = TextInput.of_corpus(corpus, encoder)
    inputs = Inputs.of_sizes(
        vocabulary_size=len(corpus.vocabulary),
        image_size=corpus.images["train"].features.shape[1] if corpus.images else 0,
        vector_size=TRAINED_WIDTH if must_train else 0,
        part_types=count_part_types(corpus.categories),
        text_size=BERT_WIDTH if encoder else 0,
    )

    norms = _read_norms(settings.norms, corpus.vocabulary)
    taken = [row.name for row in spec.with_stages()] + ([CONSENSUS] if settings.consensus.of else [])
    imported = read_imported(settings.trees, corpus.captions["test"], taken, punctuation=settings.scoring.punctuation)
    check_consensus(spec, imported)
    paths = dict.fromkeys(path for row in spec.configurations for path in row.teacher_files)
    every_line = whole.corpus.captions["train"]
    in_sample = sampled_rows(len(every_line), spec.sentences)
    given = {path: read_parse(_fetch(locate(path)), every_line, "training").of_sentences(in_sample) for path in paths}
    test_sets = stored_test_sets(store, settings.name, corpus.fingerprint)
    files = {path: digest(trees.lengths, trees.keys) for path, trees in given.items()}
    teachers = {files[path]: trees for path, trees in given.items()}
    plan_with = partial(
        make_plan,
        spec,
        data=corpus.fingerprint,
        text=text,
        categories=corpus.categories,
        teacher_files=files,
        as_stored=partial(under_stored_id, store),
    )

    def assemble(vectors: WordVectors | None, texts: Mapping[str, NDArray[np.float32]]) -> Sweep:
        known = replace(inputs, word_vectors=vectors.matrix) if vectors else inputs
        known = replace(known, text_size=texts["train"].shape[1]) if texts else known
        plan = plan_with(word_vectors=vectors.fingerprint if vectors else "not yet trained")
        return Sweep(
            spec,
            store,
            source,
            vectors,
            known,
            plan,
            texts,
            norms,
            imported,
            text=text,
            test_sets=test_sets,
            teacher_trees=teachers,
            teacher_files=files,
        )

    draft = assemble(vectors, {})
    check_data(spec, corpus, draft.inputs)
    check_memory(draft)
    check_analysis(spec, source)
    check_scoring(spec, source)
    tasks_of(draft)  # a faulty task is refused before training
    if pending := list(draft.pending()):
        check_trials(with_stages(pending), draft.train, draft.inputs)
    for warning in [*warnings(spec, source, store), *draft.doubts]:
        warn(warning)
    if dry_run:
        return draft

    store.create()
    if must_train:
        say(f"Training fastText vectors on {len(corpus.captions['train']):,} {corpus.noun}s, once for this data...")
        vectors = vector_source.load()
    if not encoder:
        return assemble(vectors, {})
    encode = partial(text_features, encoder, settings, may_join_ray=may_join_ray)
    return assemble(vectors, encoder.of_corpus(corpus, store.text_features, encode))
