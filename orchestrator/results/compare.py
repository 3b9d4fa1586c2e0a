"""`compare`: whether the difference in F1 between two rows of finished sweeps, or files of trees, is real."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, unknown
from data_pipelines.sentences import fold
from data_pipelines.storage.remote import Location
from orchestrator.evaluation.bootstrap import Difference
from orchestrator.results.differences import Breakdown, Comparer
from orchestrator.results.examples import Examples, find_examples
from orchestrator.results.extra_trees import SelectedEpochs, extra_trees
from orchestrator.results.imported_trees import read_parse
from orchestrator.results.snapshot import load_snapshot
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import reported_trees, tasks_of
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.spec.plan import Trial
from orchestrator.store.sweep_record import read_record


def _as_dict(breakdown: Breakdown) -> dict[str, Any]:
    numbers = asdict(breakdown.difference)
    sides = {"a": breakdown.first, "b": breakdown.second, "difference": numbers.pop("value")}
    return sides | numbers | {"sentences": breakdown.sentences}


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    modality: str
    seeds: tuple[int, int]
    paired: bool
    breakdowns: Sequence[Breakdown]
    """F1 differences: over all sentences first, then by label and by length."""
    method: str
    examples: Examples | None = None

    @property
    def difference(self) -> Difference:
        return self.breakdowns[0].difference

    def as_dict(self) -> dict[str, Any]:
        parts: dict[str, dict[str, Any]] = {"by_label": {}, "by_length": {}}
        for breakdown in self.breakdowns[1:]:
            parts[f"by_{breakdown.kind}"][breakdown.part] = _as_dict(breakdown)
        about: dict[str, Any] = {"configs": [self.first, self.second], "seeds": list(self.seeds), "paired": self.paired}
        if self.examples:
            about["patterns"] = {
                side: [pattern._asdict() for pattern in found]
                for side, found in zip("ab", self.examples.patterns, strict=True)
            }
            about["sentences_won"] = {
                side: [won._asdict() for won in found]
                for side, found in zip("ab", self.examples.sentences, strict=True)
            }
        return about | _as_dict(self.breakdowns[0]) | parts | {"modality": self.modality, "method": self.method}


def _recorded_epochs(sweep: Sweep, folder: Location) -> SelectedEpochs:
    groups = read_record(folder).selected
    selected = {row: dict[Trial, int]() for row in sweep.spec.configurations}
    for trial in (trial for trials in sweep.plan.values() for trial in trials):
        if checkpoint := groups.get(trial.group, {}).get(trial.seed):
            selected[trial.configuration][trial] = checkpoint.epoch
    return selected


def _task(sweep: Sweep, modality: str | None, names: Sequence[str]) -> TreeTask:
    """Choose the trees to compare: by default those of sentences, unless a row parses only parts."""
    tasks = {task.output.name: task for task in reported_trees(tasks_of(sweep))}
    models = [row.model for row in sweep.spec.configurations if row.name.lower() in names]
    shared = [name for name in sorted(tasks) if all(map(tasks[name].output.is_given_by, models))]
    if modality and modality not in tasks:
        raise InputError(f"--modality {modality}: this sweep reports no such trees")
    if not modality and not shared:
        raise InputError(f"{' and '.join(names)} have no kind of tree in common that this sweep reports")
    return tasks[modality or shared[0]]


class _Rows:
    """A finished sweep's rows that have one kind of tree."""

    def __init__(self, folder: Location, modality: str | None, names: Sequence[str]) -> None:
        self.sweep = sweep = load_snapshot(folder)
        self.task = _task(sweep, modality, [name.lower() for name in names])
        selected = _recorded_epochs(sweep, folder)
        if self.task.test_scorer is None:
            raise InputError(f"{folder}: its data has no gold trees for test, so there is no F1 to compare")
        self.scorer = self.task.test_scorer
        extras = extra_trees(self.task, selected)
        self.comparer = Comparer(self.task, self.scorer, selected, extras)
        self._known = [*sweep.plan, *(row.name for row in extras)]

    def named(self, given: str) -> str:
        """Return the name of a row in any letter case. A file of trees becomes a row, under its path."""
        name = next((name for name in self._known if name.lower() == given.lower()), None)
        if name is None:
            if not Path(given).is_file():
                raise InputError(f"{unknown('configuration', given, self._known)}, or give a file of trees")
            sentences = self.sweep.source.words("test")[self.task.output.name]
            punctuation = self.task.scoring.punctuation
            name = given
            self.comparer.others[name] = {1: read_parse(Path(given), sentences, punctuation=punctuation)}
        if not self.comparer.parses(name):
            raise InputError(f"{name} has no finished seed with {self.task.output.name} trees")
        return name

    def borrow(self, folder: Location, given: str) -> str:
        """Add another sweep's row, to be scored as this sweep's are."""
        output = self.task.output.name
        other = _Rows(folder, output, [given])
        ours, theirs = ([fold(text) for text in rows.sweep.source.words("test")[output]] for rows in (self, other))
        if ours != theirs:
            raise InputError(f"{folder}: its test sentences are not those of {self.sweep.spec.settings.name}")
        name = f"{other.named(given)} of {folder}"
        self.comparer.others[name] = other.comparer.parses(other.named(given))
        return name


def compare(
    folder: Location,
    first: str,
    second: str,
    modality: str | None = None,
    *,
    other: Location | None = None,
    examples: bool = False,
) -> Comparison:
    """Compare two rows or files. With `other`, the second is a row of that sweep."""
    other = None if other and other.resolve() == folder.resolve() else other
    rows = _Rows(folder, modality, [first] if other else [first, second])
    comparer = rows.comparer
    task = rows.task
    first = rows.named(first)
    second = rows.borrow(other, second) if other else rows.named(second)
    if first == second:
        raise InputError(f"{first} is named twice: give two rows of the table")
    seeds = (len(comparer.seeds(first)), len(comparer.seeds(second)))
    paired = comparer.are_paired(first, second)
    breakdowns = list(comparer.breakdowns(first, second))
    gold = task.gold("test") if examples else None
    parses = ([*comparer.parses(name).values()] for name in (first, second))
    found = find_examples(gold, rows.scorer, *parses) if gold else None
    return Comparison(first, second, task.output.name, seeds, paired, breakdowns, rows.sweep.describe_scoring(), found)
