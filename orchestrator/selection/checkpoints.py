"""Select a checkpoint for each trial of a configuration, on dev: by agreement, likelihood or order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Corpus
from orchestrator.selection.agreement import collapse
from orchestrator.selection.best_epochs import select_by_agreement
from orchestrator.selection.outputs import PART_TREES, WORD_TREES, Output, Trees
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration
from orchestrator.store.layout import DEV_LIKELIHOOD
from orchestrator.workload.workload import Workload

Outputs = Sequence[Output[Any]]


@dataclass(frozen=True)
class Choice:
    """The selection among the seeds of one configuration and category."""

    epochs: dict[Trial, int]
    """The selected epoch of each trial that finished."""
    missing: list[Trial]
    flags: list[str]
    agreement: Sequence[float] = ()
    """The agreement between the seeds at each epoch."""
    dev_trees: Sequence[Sequence[Brackets]] = ()
    """The selected checkpoints' dev trees, by output and then by seed."""
    rule: str = "last"
    """The value of `selection.by` that was followed, which may not be the one asked for."""
    agreed: Mapping[Trial, int] = field(default_factory=dict)
    """The epochs that agreement selects, whichever rule was followed."""


def seen_in_dev(corpus: Corpus, trial: Trial) -> NDArray[np.bool_] | None:
    """Mark the dev items that count in selection; None for all. A category held out of training does not count."""
    named = trial.configuration.staging.named_categories
    return np.isin(corpus.objects["dev"].categories, named) if named else None


def collapse_of(
    workload: Workload,
    output: Output[Any],
    row: Configuration,
    parses: Sequence[Brackets],
    keep: NDArray[np.bool_] | None = None,
) -> str | None:
    """Judge a row's dev trees without the punctuation that its model never saw. `keep` flags their items."""
    if output.name != WORD_TREES.name:
        return collapse(parses)
    dev = workload.corpus.split("dev").sentences
    sentences = dev if keep is None else dev.select(np.flatnonzero(keep))
    as_written = replace(row.text_input(workload.text), direction="right")
    return collapse([as_written.read_trees(parse, sentences) for parse in parses])


def _first_candidate(trial: Trial, dev_lengths: NDArray[np.int64]) -> int:
    """Skip the start of a curriculum, where parsers have met so little that they agree as untrained ones do."""
    settings = trial.configuration.train
    if not settings or not settings.first_length:
        return 1
    limits = ((epoch, settings.in_epoch(epoch).max_length or 0) for epoch in range(1, trial.epochs))
    return next((epoch for epoch, limit in limits if limit >= np.median(dev_lengths)), trial.epochs)


def _likeliest(workload: Workload, trials: Sequence[Trial]) -> list[int] | None:
    """Return each trial's epoch with the best dev likelihood, or None if some epoch has none."""
    folders = [workload.store.trial(trial.id) for trial in trials]
    epochs = range(1, trials[0].epochs + 1)
    curves = np.array([[folder.metrics(epoch).get(DEV_LIKELIHOOD, np.nan) for epoch in epochs] for folder in folders])
    return None if np.isnan(curves).any() else list((curves.argmax(1) + 1).tolist())


def choose(workload: Workload, trials: Sequence[Trial], outputs: Outputs, keep: NDArray[np.bool_] | None) -> Choice:
    """Follow the row's rule. Agreement is of `outputs` on the dev items to `keep`. With none, take the last epoch."""
    store = workload.store
    settings = workload.spec.settings
    last = trials[0].epochs
    finished = [trial for trial in trials if store.trial(trial.id).finished_epochs() >= trial.epochs]
    missing = [trial for trial in trials if trial not in finished]
    flags = [f"missing seeds: {' '.join(str(trial.seed) for trial in missing)}"] if missing else []
    if not finished or not outputs:
        return Choice({trial: trial.epochs for trial in finished}, missing, flags)

    def read(output: Output[Any], trial: Trial, epoch: int) -> Any:
        prediction = output.read(store, trial, epoch + 1, "dev")
        return prediction if keep is None else output.of_items(prediction, keep, workload.corpus, "dev")

    dev = {output.name: [read(output, trial, n) for trial in finished for n in range(last)] for output in outputs}
    convention = settings.scoring.convention
    window = settings.selection.window
    first = _first_candidate(finished[0], dev[WORD_TREES.name][0].lengths) if WORD_TREES.name in dev else 1
    agreements = (output.agreement(dev[output.name], convention) for output in outputs if output.agreement)
    selection = select_by_agreement(agreements, len(finished), last, window=window, first=first)
    rule = "agreement"
    chosen = list(selection.epochs)
    wanted = settings.selection.rule_for(trials[0].configuration.model)
    likeliest = _likeliest(workload, finished) if wanted == "likelihood" else None
    if wanted == "last":
        rule = "last"
        chosen = [last] * len(finished)
    elif likeliest:
        rule = "likelihood"
        chosen = likeliest
    places = [seed * last + epoch - 1 for seed, epoch in enumerate(chosen)]
    trees = {output.name: [dev[output.name][n] for n in places] for output in outputs if isinstance(output, Trees)}
    if trials[0].configuration.train:
        if rule == "agreement" and len(finished) < 2:
            flags.append("one seed: last epoch, not selected by agreement")
        if rule == "agreement" and not selection.proven:
            flags.append("selection not proven best")
        for output in (output for output in outputs if output.name in trees):
            if shape := collapse_of(workload, output, trials[0].configuration, trees[output.name], keep):
                flags.append(
                    f"collapsed: {'part ' if output.name == PART_TREES.name else ''}trees are almost all {shape}"
                )
            pairs = zip(finished, trees[output.name], strict=True)
            if seeds := [str(trial.seed) for trial, parse in pairs if parse == read(output, trial, -1)]:
                kind = "part trees" if output.name == PART_TREES.name else "trees"
                flags.append(f"untrained: the selected {kind} are those from before training (seeds {' '.join(seeds)})")
    epochs, agreed = (dict(zip(finished, numbers, strict=True)) for numbers in (chosen, selection.epochs))
    return Choice(epochs, missing, flags, selection.by_epoch, [*trees.values()], rule, agreed)


def select_checkpoints(workload: Workload, trials: Sequence[Trial], outputs: Outputs) -> Mapping[str | None, Choice]:
    """Select for each category that has its own trials, or else under None, by those `outputs` that the model gives."""
    agreeing = [output for output in outputs if output.agreement and output.is_given_by(trials[0].configuration.model)]
    keep = seen_in_dev(workload.corpus, trials[0])
    groups = groupby(trials, lambda trial: trial.category)
    return {category: choose(workload, list(group), agreeing, keep) for category, group in groups}
