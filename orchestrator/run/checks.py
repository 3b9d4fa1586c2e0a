"""Check a sweep against its data, before any training."""

import fnmatch
from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np

from data_pipelines.corpus import HELD_OUT, Corpus, Split
from data_pipelines.errors import InputError, unknown
from data_pipelines.sentences import UNKNOWN
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import names_in
from models.config import Inputs
from models.importing import blaming
from models.registry import is_outside
from orchestrator.console import warn
from orchestrator.selection.consensus import CONSENSUS
from orchestrator.spec.plan import Trial, inputs_of
from orchestrator.spec.rungs import competes
from orchestrator.spec.settings import Configuration, Spec
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import read_record
from orchestrator.workload.workload import Workload, too_long

_SUSPECT_UNKNOWN_SHARE = 0.1


def _check_start(trial: Trial, inputs: Inputs) -> None:
    import torch

    config = trial.configuration.model
    with torch.device("meta"):  # shapes without memory
        model = config.build(inputs_of(trial, inputs))
        stages = [stage.configuration.model.build(inputs_of(stage, inputs)) for stage in trial.starts]
    ours = model.state_dict()
    frozen = {name for name, tensor in model.named_parameters() if not tensor.requires_grad}
    for stage, earlier in zip(trial.starts, stages, strict=True):
        fault = f"{trial.group} cannot start from {stage.group}"
        adopted = model.adopted(earlier.parser_weights())
        if not adopted:
            raise InputError(f"{fault}: they have no weights in common")
        sides = {config.part_side, stage.configuration.model.part_side} - {None}
        if len(sides) > 1:
            raise InputError(f"{fault}: they read images of different sides, {' and '.join(sorted(map(str, sides)))}")
        for name, weights in adopted.items():
            if weights.shape != ours[name].shape:
                raise InputError(
                    f"{fault}: {name} is {list(ours[name].shape)} in one and {list(weights.shape)} in the other. "
                    "Give them the same sizes and train_on"
                )
        frozen -= adopted.keys()
    if frozen:
        part = min(frozen).partition(".")[0]
        warn(f"{trial.group}: its {part} is never trained, and no stage gives it: it is random")


def _check_outside(trial: Trial, inputs: Inputs) -> None:
    from models.checks import check_inputs_are_read, check_methods

    config = trial.configuration.model
    with blaming(f"building {trial.group}"):
        check_methods(config, config.build(inputs_of(trial, inputs)))
    with blaming(trial.group):
        check_inputs_are_read(config, has_teachers=bool(trial.teachers))


def check_data(spec: Spec, corpus: Corpus, inputs: Inputs) -> None:
    for configuration in spec.with_stages():
        if conflict := configuration.model.conflict(inputs.for_model(configuration.model)):
            others = ". Leave it out with only=" if len(spec.configurations) > 1 else ""
            raise InputError(f"{configuration.name}: {conflict}{others}")
        if configuration.staging.train_on != ("all",) and not corpus.categories:
            raise InputError(f"{configuration.name}: train_on needs categories, as PartIt has, and the data has none")
        for category in configuration.staging.named_categories or ():
            if category not in corpus.categories:
                raise InputError(f"{configuration.name}: train_on: {unknown('category', category, corpus.categories)}")
    ids = {str(name) for split, objects in corpus.objects.items() if split == "test" for name in objects.ids}
    if absent := [name for name in spec.settings.show if name not in ids]:
        raise InputError(f"show={absent[0]}: no such test object" + (f". One is {min(ids)}" if ids else ""))


def check_memory(workload: Workload) -> None:
    settings = workload.spec.settings
    if settings.together and workload.is_streamed:
        fault = (
            f"together={settings.together} keeps the image features in memory, and they are over {settings.memory:g} GB"
        )
        raise InputError(f"{fault}. Raise memory=, or leave together= out")


def check_analysis(spec: Spec, source: Source) -> None:
    analysis = spec.settings.analysis
    if analysis.kind and source.parts:
        raise InputError(f"analysis.kind={analysis.kind} is for captions, and the data is of objects")
    is_tagged = all(split in source.gold and source.gold[split].tags for split in HELD_OUT)
    if analysis.kind == "replacement" and not is_tagged:
        files = "dev_trees.txt and test_trees.txt"
        raise InputError(f"replacing nouns needs part-of-speech tags in {files}, as benepar's trees have")
    widths = {row.name: row.model.tag_width for row in spec.configurations}
    for row in analysis.rows if analysis.kind in ("concreteness", "replacement") else ():
        if widths.get(row.variants[0], 1) != 1:
            raise InputError(f"analysis.kind={analysis.kind} needs 1-d tags, which {row.variants[0]} does not have")


def check_scoring(spec: Spec, source: Source) -> None:
    for split, gold in source.gold.items():
        if spec.settings.scoring.punctuation == "kim" and not gold.is_tagged:
            remedy = "Give trees with part-of-speech tags, or use scoring.punctuation=drop"
            raise InputError(f"scoring.punctuation=kim goes by gold tags, and some {split} trees have none. {remedy}")


def check_consensus(spec: Spec, imported: Collection[str]) -> None:
    patterns = spec.settings.consensus.of
    names = [row.name.lower() for row in spec.configurations]
    if spec.settings.consensus.within is not None and not patterns:
        raise InputError("consensus.within needs rows to choose among, as in consensus.of='*'")
    if patterns and CONSENSUS in names:
        raise InputError(f"consensus.of adds a row named {CONSENSUS}, and a configuration has that name")
    outside = list(map(str.lower, imported))
    # only= may have left a pattern's rows out.
    for pattern in () if spec.settings.only else patterns:
        if pattern not in outside and not fnmatch.filter(names, pattern):
            raise InputError(f"consensus.of: {unknown('configuration', pattern, [*names, *outside])}")


def check_trials(trials: list[Trial], train: Split, inputs: Inputs) -> None:
    for trial in {trial.group: trial for trial in trials}.values():
        if is_outside(trial.configuration.family):
            _check_outside(trial, inputs)
        if settings := trial.configuration.train:
            over, total = too_long(trial, train, 1)
            if over == total:
                limits = settings.model_dump(include={"max_length", "max_parts", "first_length"}, exclude_none=True)
                given = " with ".join(f"train.{key}={value}" for key, value in limits.items())
                shortest = train.of_categories(trial.train_on).sentences.lengths.min()
                raise InputError(f"{given} leaves no sentence for {trial.group}: the shortest has {shortest} words")
            if trial.starts or (train.objects and trial.configuration.model.part_side):
                _check_start(trial, inputs)


def _undeclared_sharing(spec: Spec) -> Iterator[str]:
    """Warn of rows that one trial would fill, though a setting in which they differ may affect training."""
    firsts: dict[object, Configuration] = {}
    for row in spec.configurations:
        first = firsts.setdefault((row.family, repr(row.model.as_trained()), row.train, row.staging), row)
        declared = {*row.model.settings_not_trained(), *first.model.settings_not_trained()}
        if differing := [key for key, value in row.model if getattr(first.model, key) != value and key not in declared]:
            yield (
                f"{first.name} and {row.name} differ in {', '.join(differing)}, but share one trial, since "
                "as_trained() drops that. If training reads it, keep it. If not, name it in settings_not_trained()"
            )


def warnings(spec: Spec, source: Source, store: Store) -> Iterator[str]:
    settings = spec.settings
    corpus = source.corpus
    for gold in source.gold.values():
        yield from gold.warnings
    if source.parts:
        yield from source.parts.warnings()
    yield from (note for note in source.notes if "the mean over" in note)
    yield from _undeclared_sharing(spec)
    if "test" not in source.gold:
        yield f"{settings.data} has neither test_trees.txt nor test_ground-truth.txt: there will be self-F1, but no F1"
    share = np.mean(corpus.vocabulary.encode(corpus.captions["dev"]).ids == UNKNOWN)
    if share > _SUSPECT_UNKNOWN_SHARE:
        has_file = settings.data and "vocab.pkl" in map(str.lower, names_in(settings.data))
        vocabulary = "vocab.pkl" if has_file else "the vocabulary"
        causes = "the training set may be small, or split into words in another way"
        yield f"{share:.0%} of the dev {corpus.noun}s' words are not in {vocabulary}: {causes}"
    rules = {settings.selection.rule_for(row.model) for row in spec.configurations if row.train}
    if settings.seeds < 2 and "agreement" in rules:
        yield "with fewer than two seeds nothing can be selected by agreement: the last epoch is used"
    for row in spec.with_stages():
        epochs = row.staging.epochs or settings.epochs
        if row.train and row.train.cosine_epochs not in (0, epochs):
            schedule = f"train.cosine_epochs={row.train.cosine_epochs}"
            yield f"{row.name} has {epochs} epochs, but its rate falls over {schedule}"
    with suppress(InputError):  # no earlier results
        earlier = read_record(store.sweep(settings.name))
        names = {group.partition("/")[0] for group in earlier.selected}
        lost = names - {row.name for row in spec.configurations}
        rivals = names.intersection(row.name for row in spec.configurations if spec.is_search and competes(row))
        if earlier.data.fingerprint != corpus.fingerprint or lost or len(rivals) > 1:
            yield (
                f"this replaces the results in {store.sweep(settings.name)} ({len(names)} configurations "
                f"on {earlier.data.name}); name= would keep both. Their trials stay, and their command rebuilds them"
            )
