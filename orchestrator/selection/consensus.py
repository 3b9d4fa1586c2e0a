"""Which rows vote in a sweep's consensus."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from data_pipelines.brackets import Brackets
from orchestrator.selection.agreement import self_f1
from orchestrator.spec.settings import Configuration, SweepSettings

CONSENSUS = "consensus"
"""The name of the row in which several configurations vote."""


def choose_voters(
    dev_trees: Mapping[Configuration, Sequence[Brackets]],
    settings: SweepSettings,
    collapse: Callable[[Configuration, Sequence[Brackets]], str | None],
) -> list[Configuration]:
    """Choose the rows that vote. A full name always counts; a glob skips baselines, controls and collapsed rows."""
    patterns = settings.consensus.of
    within = settings.consensus.within
    agreement = {
        row: self_f1(parses, settings.scoring.convention) or 0.0
        for row, parses in dev_trees.items()
        if parses and any(fnmatchcase(row.name.lower(), pattern) for pattern in patterns)
        if row.train and not row.is_control and not collapse(row, parses)
    }

    def is_near_its_best(row: Configuration) -> bool:
        best = max(value for other, value in agreement.items() if other.family == row.family)
        return within is None or best - agreement[row] <= within

    chosen = {row for row in agreement if is_near_its_best(row)}
    return [row for row, parses in dev_trees.items() if parses and (row.name.lower() in patterns or row in chosen)]
