"""All that a sweep's results are made from, kept in the store, so that they can be made again without the data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from data_pipelines.errors import Damaged, InputError
from data_pipelines.features.text_encoder import TextEncoder
from data_pipelines.features.word_vectors import WordVectors
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.partit.annotations import Annotations, Problem
from data_pipelines.sources.shards import Shards
from data_pipelines.sources.source import Source
from data_pipelines.storage.arrays import write_matrix
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import digest, write_atomically, write_if_different
from data_pipelines.storage.remote import Location
from data_pipelines.text.direction import Direction
from data_pipelines.text.text_input import TextInput
from data_pipelines.trees import Tree, format_trees
from models.config import Inputs, TrainSettings
from models.structs.consensus import Ties
from orchestrator.results.imported_trees import ImportedTrees, read_parse
from orchestrator.results.sweep import Sweep
from orchestrator.selection.halving import SearchRecord
from orchestrator.spec.plan import make_plan
from orchestrator.spec.settings import Configuration, Paper, Spec, Staging, SweepSettings
from orchestrator.spec.stages import link_stages
from orchestrator.spec.stored_models import settings_to_store, stored_config
from orchestrator.store import earlier
from orchestrator.store.hashed_files import checked_trees, read_gold, read_used_vectors
from orchestrator.store.layout import Store
from orchestrator.store.locations import open_sweep
from orchestrator.store.sweep_record import SNAPSHOT, SweepRecord, read_record, record_if_any

_TREES = TypeAdapter(list[Tree | None])


class _Configuration(BaseModel):
    name: str
    family: str
    model: dict[str, Any]
    train: TrainSettings | None
    staging: Staging


class _Gold(BaseModel):
    fingerprint: str
    source: str
    tags: list[str] = []
    own_tags: list[str] = []


class _Parts(BaseModel):
    names: dict[str, list[list[str]]]
    trees: dict[str, _Gold]
    hidden: int
    problems: list[Problem]


class _ImportedTrees(BaseModel):
    origin: str
    files: list[str]


class _Snapshot(BaseModel):
    settings: SweepSettings
    configurations: list[_Configuration]
    rows: list[str]
    paper: Paper | None
    preset: tuple[str, ...]
    changes: tuple[str, ...]
    sizes: dict[str, int]
    word_vectors: tuple[str, str] | None
    """The fingerprint and origin of the word vectors."""
    text_model: str | None
    gold: dict[str, _Gold]
    parts: _Parts | None
    notes: list[str]
    photographs: list[str]
    norms: dict[str, dict[str, float]]
    imported: dict[str, _ImportedTrees] = {}
    search: SearchRecord | None = None
    teacher_files: dict[str, str] = {}
    test_sets: dict[str, _Gold] = {}
    direction: Direction
    """That of the training text."""
    wide_signs: bool
    ties: Ties
    shared_consensus: bool
    """Whether every seed voted in a consensus that taught."""


def _keep_gold(store: Store, gold: Mapping[str, Gold]) -> dict[str, _Gold]:
    for trees in gold.values():
        trees.save(store.gold)
    return {
        split: _Gold(
            fingerprint=trees.fingerprint,
            source=trees.source,
            tags=list(map(" ".join, trees.tags)),
            own_tags=list(map(" ".join, trees.own_tags)),
        )
        for split, trees in gold.items()
    }


def _keep_parts(store: Store, parts: Annotations) -> _Parts:
    names = {split: list(map(list, objects)) for split, objects in parts.part_names.items()}
    trees = _keep_gold(store, parts.part_trees)
    return _Parts(names=names, trees=trees, hidden=parts.hidden_parts, problems=list(parts.problems))


def _keep_imported(sweep: Sweep, imported: ImportedTrees) -> _ImportedTrees:
    lines = (format_trees(sweep.corpus.captions["test"], parse) for parse in imported.parses)
    texts = [
        "".join(f"{line if line.startswith('(') or ' ' not in line else '(())'}\n" for line in trees) for trees in lines
    ]
    names = [f"{digest(text)}.txt" for text in texts]
    for name, text in zip(names, texts, strict=True):
        write_if_different(sweep.store.imported / name, text.encode())
    return _ImportedTrees(origin=imported.origin, files=names)


def snapshot_text(sweep: Sweep) -> str:
    """Keep in the store the data, gold and vectors that the results need, and return the text of `inputs.json`."""
    spec = sweep.spec
    source = sweep.source
    store = sweep.store
    vectors = sweep.vectors
    sweep.shards()
    if vectors:
        path = store.word_vectors / f"used-{vectors.fingerprint}.npy"
        if not path.exists():
            write_matrix(path, vectors.matrix)
    teachers = [teacher for row in spec.with_stages() for teacher in row.staging.teachers]
    snapshot = _Snapshot(
        # A server's address may hold a password.
        settings=spec.settings.model_copy(update={"tracking_uri": None}),
        configurations=[
            _Configuration.model_validate(vars(row) | {"model": settings_to_store(row)}) for row in spec.with_stages()
        ],
        rows=list(sweep.plan),
        paper=spec.paper,
        preset=spec.preset,
        changes=spec.changes,
        sizes=sweep.inputs.sizes(),
        word_vectors=(vectors.fingerprint, vectors.origin) if vectors else None,
        text_model=sweep.text.encoder.identity if sweep.text.encoder else None,
        gold=_keep_gold(store, source.gold),
        parts=_keep_parts(store, source.parts) if source.parts else None,
        notes=list(source.notes),
        photographs=list(source.photographs),
        norms={name: dict(ratings) for name, ratings in sweep.norms.items()},
        imported={name: _keep_imported(sweep, trees) for name, trees in sweep.imported.items()},
        search=sweep.search,
        teacher_files=dict(sweep.teacher_files),
        test_sets=_keep_gold(store, sweep.test_sets),
        direction=sweep.text.direction,
        wide_signs=sweep.text.wide_signs,
        ties=sweep.ties,
        shared_consensus=any(isinstance(teacher, earlier.SharedConsensus) for teacher in teachers),
    )
    return sealed(snapshot.model_dump(mode="json"), indent=None)


def save_snapshot(sweep: Sweep) -> None:
    write_atomically(sweep.store.sweep(sweep.spec.settings.name) / SNAPSHOT, snapshot_text(sweep))


def _gold(store: Store, stored: Mapping[str, _Gold]) -> dict[str, Gold]:
    return {
        name: Gold(
            _TREES.validate_python(read_gold(store.gold / f"{saved.fingerprint}.json")),
            saved.source,
            tags=list(map(str.split, saved.tags)),
            own_tags=list(map(str.split, saved.own_tags)),
        )
        for name, saved in stored.items()
    }


def stored_test_sets(store: Store, name: str, fingerprint: str) -> dict[str, Gold]:
    """Return the test sets of the last sweep of this name, if it was on the same data, so that a rerun keeps them."""
    record = record_if_any(store.sweep(name))
    if not record or record.data.fingerprint != fingerprint or not record.test_sets:
        return {}
    stored = read_sealed(store.sweep(name) / SNAPSHOT)["test_sets"]
    return _gold(store, TypeAdapter(dict[str, _Gold]).validate_python(stored))


def _source(snapshot: _Snapshot, record: SweepRecord, store: Store) -> Source:
    gold = partial(_gold, store)
    shards = Shards(store.data(record.data.fingerprint))
    kept = snapshot.parts
    corpus = replace(
        shards.corpus(), name=record.data.name, generated=record.data.generated, tokeniser=record.data.tokeniser
    )
    parts = Annotations(kept.names, gold(kept.trees), kept.hidden, kept.problems, shards.part_images) if kept else None
    return Source(corpus, gold(snapshot.gold), parts=parts, notes=snapshot.notes, photographs=snapshot.photographs)


def load_snapshot(folder: Location) -> Sweep:
    """Rebuild a finished sweep from its folder, which may have been renamed, and its store moved."""
    store, record = open_sweep(folder)
    path = folder / SNAPSHOT
    remedy = "Run the sweep's command again, which trains nothing and writes the report"
    if not path.exists():
        raise InputError(f"{path}: no such file. {remedy}")
    try:
        snapshot = _Snapshot.model_validate(earlier.snapshot(read_sealed(path), store, record.data.fingerprint))
        for row in snapshot.configurations if snapshot.shared_consensus else ():
            row.staging = earlier.with_shared_consensus(row.staging)
        unlinked = [
            Configuration(row.name, row.family, stored_config(row.family, row.model), row.train, row.staging)
            for row in snapshot.configurations
        ]
        source = _source(snapshot, record, store)
    except (ValidationError, KeyError):
        raise InputError(f"{path}: damaged, or from a later treesweep. {remedy}") from None
    by_name = {config.name: config for config in link_stages(unlinked, str(path))}
    settings = snapshot.settings.model_copy(update={"name": folder.resolve().name, "out": store.root})
    rows = tuple(by_name[name] for name in snapshot.rows)
    spec = Spec(settings, rows, snapshot.paper, snapshot.preset, snapshot.changes)
    corpus = source.corpus
    inputs = Inputs.of_sizes(**snapshot.sizes)
    vectors = None
    if snapshot.word_vectors:
        fingerprint, origin = snapshot.word_vectors
        vectors = WordVectors(read_used_vectors(store.word_vectors / f"used-{fingerprint}.npy"), origin)
        inputs = replace(inputs, word_vectors=vectors.matrix)
    encoder_name = next(iter(record.text_models.values()), settings.text_model)
    encoder = TextEncoder(encoder_name, snapshot.text_model) if snapshot.text_model else None
    text = replace(TextInput.of_corpus(corpus, encoder), direction=snapshot.direction, wide_signs=snapshot.wide_signs)
    files = snapshot.teacher_files
    plan = make_plan(
        spec,
        data=record.data.fingerprint,
        categories=corpus.categories,
        teacher_files=files,
        word_vectors=vectors.fingerprint if vectors else None,
        text=text,
        as_stored=partial(earlier.under_stored_id, store),
    )
    imported = {
        name: ImportedTrees(
            row.origin,
            [read_parse(checked_trees(store.imported / file), corpus.captions["test"]) for file in row.files],
        )
        for name, row in snapshot.imported.items()
    }
    return Sweep(
        spec,
        store,
        source,
        vectors,
        inputs,
        plan,
        {},
        snapshot.norms,
        imported,
        snapshot.search,
        snapshot.ties,
        text=text,
        teacher_files=files,
        test_sets=_gold(store, snapshot.test_sets),
    )


def check_complete(sweep: Sweep, folder: Location) -> None:
    """Refuse to score a finished sweep again if a trial that it had has lost an epoch, which would drop a seed."""
    selected = read_record(folder).selected
    for trial in (trial for trials in sweep.plan.values() for trial in trials):
        finished = sweep.finished_epochs(trial)
        if trial.seed in selected.get(trial.group, ()) and finished < trial.epochs:
            lost = sweep.store.trial(trial.id).epoch_file(finished + 1)
            raise Damaged(
                lost, f"{trial.label} had this epoch when the results were written, so they are left as they are"
            )
