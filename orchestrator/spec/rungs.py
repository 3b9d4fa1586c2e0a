"""The shape of a search by successive halving: how many configurations go on, and to which epoch."""

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.spec.settings import Configuration, SweepSettings


class Rung(NamedTuple):
    configurations: int
    epochs: int


def competes(configuration: Configuration) -> bool:
    """Whether a search ranks it. A baseline's seeds agree without learning, and some models have no trees."""
    return configuration.train is not None and bool(configuration.model.tree_outputs)


def rungs_of(configurations: Sequence[Configuration], settings: SweepSettings) -> list[Rung]:
    lengths = [config.staging.epochs or settings.epochs for config in configurations if competes(config)]
    left = len(lengths)
    epochs = settings.search.first_epochs
    last = max(lengths, default=0)
    rungs = []
    while settings.search.stop and left > 1 and epochs < last:
        rungs.append(Rung(left, epochs))
        left = -(-left // settings.search.reduction)
        epochs = epochs * settings.search.reduction
    return [*rungs, Rung(left, last)]


def most_epochs(configurations: Sequence[Configuration], settings: SweepSettings) -> int:
    """Return the most epochs that a search trains, over all seeds. Each rung resumes from the one before."""
    rungs = rungs_of(configurations, settings)
    before = [0, *(rung.epochs for rung in rungs)]
    return settings.seeds * sum(left * (end - done) for (left, end), done in zip(rungs, before, strict=False))
