"""Adapters for the released ways to select, which take a store and settings where today's take a workload."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Corpus
from data_pipelines.sentences import Vocabulary
from data_pipelines.source import Source
from models.config import Inputs
from orchestrator.results.sweep import Sweep
from orchestrator.selection import checkpoints, halving
from orchestrator.selection.agreement import pairwise_f1
from orchestrator.selection.best_epochs import Selection, select_by_agreement
from orchestrator.selection.outputs import Trees
from orchestrator.spec.conventions import Convention
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Spec, SweepSettings
from orchestrator.store.layout import Store


def stand_in(store: Store | None, settings: SweepSettings, source: Source | None = None) -> Sweep:
    """Make a sweep of the few parts that a released function is given. With no source, it is of captions."""
    source = source or Source(Corpus("", False, Vocabulary(()), {}, {}), {})
    return Sweep(Spec(settings, ()), store or Store(Path()), source, None, Inputs(0, 0), {})


@dataclass(frozen=True)
class _StoredTrees(Trees):
    """Trees under their name in the store."""

    stored: str = ""

    def read(self, store: Store, trial: Trial, epoch: int, split: str) -> Brackets:
        return store.trial(trial.id).trees(epoch, split, self.stored)


def choose(
    trials: Sequence[Trial],
    store: Store,
    settings: SweepSettings,
    outputs: Sequence[str],
    keep: NDArray[np.bool_] | None = None,
) -> checkpoints.Choice:
    # The curriculum is measured on the last of the outputs, unless that has the parts.
    names = [*(name if name == "vision" else f"other {name}" for name in outputs[:-1]), *outputs[-1:]]
    names[-1:] = [name if name == "vision" else "language" for name in names[-1:]]
    trees = [_StoredTrees(name, pairwise_f1, stored) for name, stored in zip(names, outputs, strict=True)]
    return checkpoints.choose(stand_in(store, settings), trials, trees, keep)


def standing(trials: Sequence[Trial], store: Store, settings: SweepSettings, corpus: Corpus) -> halving.Standing:
    return halving.standing(stand_in(store, settings, Source(corpus, {})), trials)


def select_jointly(
    modalities: Sequence[Sequence[Sequence[Brackets]]],
    convention: Convention,
    *,
    window: int | None = None,
    first: int = 1,
) -> Selection:
    agreements = (pairwise_f1([parse for seed in parses for parse in seed], convention) for parses in modalities)
    return select_by_agreement(agreements, len(modalities[0]), len(modalities[0][0]), window=window, first=first)


def select(parses: Sequence[Sequence[Brackets]], convention: Convention, *, window: int | None = None) -> Selection:
    return select_jointly([parses], convention, window=window)
