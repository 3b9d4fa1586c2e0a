"""Rows of numbers, from which every table, plot and MLflow run is made."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from data_pipelines.brackets import Brackets
from orchestrator.selection.outputs import CAPTIONS, WORD_TREES
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration

Numbers = Mapping[str, float]
"""Values, by the name of their metric."""


class ScoreKey(NamedTuple):
    configuration: str
    output: str
    category: str

    def flat_name(self, metric: str) -> str:
        """Name a metric among all those of the configuration, as MLflow and a grid's `paper.columns` do."""
        if self.category != CAPTIONS:
            return f"{self.output}_{self.category}_{metric}"
        return metric if self.output == WORD_TREES.name else f"{self.output}_{metric}"


def summarise(seeds: Iterable[Numbers]) -> dict[str, float]:
    """Return each metric's mean over the seeds and, under NAME_std, its standard deviation."""
    by_name: dict[str, list[float]] = {}
    for scores in seeds:
        for name, value in scores.items():
            by_name.setdefault(name, []).append(value)
    summary = {}
    for name, values in by_name.items():
        summary[name] = statistics.fmean(values)
        if len(values) > 1:
            summary[f"{name}_std"] = statistics.stdev(values)
    return summary


@dataclass(frozen=True)
class Row:
    key: ScoreKey
    by_seed: Mapping[int, Numbers] = field(default_factory=dict)
    together: Numbers = field(default_factory=dict)
    """The numbers that no single seed has, such as self-F1."""
    counts: Mapping[str, Mapping[int, Sequence[int]]] = field(default_factory=dict)
    """Lists that are not averaged, such as the sizes of clusters, by name and then by seed."""

    @cached_property
    def summary(self) -> dict[str, float]:
        return summarise(self.by_seed.values()) | dict(self.together)

    def adding(self, together: Numbers) -> Self:
        return replace(self, together={**self.together, **together})


@dataclass(frozen=True)
class Scored:
    """Whatever has a name in the tables, with a row for each of its outputs and categories."""

    name: str
    seeds: int
    """The number of seeds that finished."""
    rows: Sequence[Row]

    def row(self, output: str = WORD_TREES.name, category: str = CAPTIONS) -> Row:
        """Return that row, or an empty one."""
        key = ScoreKey(self.name, output, category)
        return next((row for row in self.rows if row.key == key), Row(key))

    def gives(self, output: str) -> bool:
        return any(row.key.output == output for row in self.rows)

    def with_row(self, changed: Row) -> Self:
        return replace(self, rows=[changed if row.key == changed.key else row for row in self.rows])

    def flat_summary(self) -> dict[str, float]:
        return {row.key.flat_name(name): value for row in self.rows for name, value in row.summary.items()}


@dataclass(frozen=True)
class TrialResult:
    trial: Trial
    epoch: int
    """The selected epoch."""
    curves: Mapping[str, Mapping[int, float]]
    """The losses and dev scores, by name and then by epoch."""


@dataclass(frozen=True)
class Result(Scored):
    """A configuration's selected checkpoints, and their scores."""

    configuration: Configuration
    finished: Sequence[TrialResult]
    missing: Sequence[Trial]
    flags: Sequence[str]
    agreement: Mapping[str | None, Sequence[float]]
    """The dev self-F1 at each epoch, by category if each has its own trials."""
    consensus: Mapping[tuple[str, str], Brackets] = field(default_factory=dict)
    """The trees that its seeds vote for, by output and split."""
    selected_by: str = "agreement"
    agreed: Mapping[Trial, int] = field(default_factory=dict)
    """The epochs that agreement selects, whichever rule was followed."""

    @property
    def epochs(self) -> dict[Trial, int]:
        return {done.trial: done.epoch for done in self.finished}

    def flat_scores(self, trial: Trial) -> dict[str, float]:
        """Return the scores of one finished trial, in the categories that it predicts."""
        rows = (row for row in self.rows if trial.category in (None, row.key.category) and trial.seed in row.by_seed)
        return {row.key.flat_name(name): value for row in rows for name, value in row.by_seed[trial.seed].items()}
