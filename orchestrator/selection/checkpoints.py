"""Choose a checkpoint for each seed of one group of trials. No gold is involved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Corpus
from orchestrator.selection.agreement import collapse
from orchestrator.selection.best_epochs import select_jointly
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.layout import Store


@dataclass(frozen=True)
class Choice:
    epochs: dict[Trial, int]
    """For the trials that finished."""
    missing: list[Trial]
    flags: list[str]
    agreement: Sequence[float] = ()
    """Between the seeds, at each epoch."""
    dev_trees: Sequence[Sequence[Brackets]] = ()
    """Of the chosen checkpoints, for each output and then each seed."""


def seen_in_dev(corpus: Corpus, trial: Trial) -> NDArray[np.bool_] | None:
    """A category that is held out of training is held out of selection too."""
    named = trial.configuration.staging.named_categories
    return np.isin(corpus.objects["dev"].categories, named) if named else None


def _first_candidate(trial: Trial, dev_lengths: NDArray[np.int64]) -> int:
    """Early in a curriculum, parsers have met so little that they agree as untrained ones do."""
    settings = trial.configuration.train
    if not settings or not settings.first_length:
        return 1
    limits = ((epoch, settings.in_epoch(epoch).max_length or 0) for epoch in range(1, trial.epochs))
    return next((epoch for epoch, limit in limits if limit >= np.median(dev_lengths)), trial.epochs)


def choose(
    trials: Sequence[Trial],
    store: Store,
    settings: SweepSettings,
    outputs: Sequence[str],
    keep: NDArray[np.bool_] | None = None,
) -> Choice:
    """By agreement on the dev trees of `outputs`, of the items to `keep`. A model with no trees gets its last epoch."""
    finished = [trial for trial in trials if store.trial(trial.id).finished_epochs() >= trial.epochs]
    missing = [trial for trial in trials if trial not in finished]
    flags = [f"missing seeds: {' '.join(str(trial.seed) for trial in missing)}"] if missing else []
    if not finished or not outputs:
        return Choice({trial: trial.epochs for trial in finished}, missing, flags)

    def by_epoch(trial: Trial, output: str) -> list[Brackets]:
        parses = [store.trial(trial.id).trees(epoch + 1, "dev", output) for epoch in range(trial.epochs)]
        return parses if keep is None else [parse.of_sentences(keep) for parse in parses]

    candidates = [[by_epoch(trial, output) for trial in finished] for output in outputs]
    first = _first_candidate(finished[0], candidates[-1][0][0].lengths) if outputs[-1] != "vision" else 1
    selection = select_jointly(candidates, settings.scoring.convention, window=settings.selection.window, first=first)
    chosen = [[own[epoch - 1] for own, epoch in zip(parses, selection.epochs, strict=True)] for parses in candidates]
    if trials[0].configuration.train:
        if len(finished) < 2:
            flags.append("one seed: last epoch, not selected by agreement")
        if not selection.proven:
            flags.append("selection not proven best")
        for output, parses in zip(outputs, chosen, strict=True):
            if shape := collapse(parses):
                flags.append(f"collapsed: {'part ' if output == 'vision' else ''}trees are almost all {shape}")
    return Choice(dict(zip(finished, selection.epochs, strict=True)), missing, flags, selection.by_epoch, chosen)
