"""`compare`: whether the difference in F1 between two rows of a finished sweep is real."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from data_pipelines.errors import InputError, unknown
from data_pipelines.remote import Location
from orchestrator.evaluation.bootstrap import Difference
from orchestrator.results.differences import Breakdown, Comparer
from orchestrator.results.extra_trees import SelectedEpochs, extra_trees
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

    @property
    def difference(self) -> Difference:
        return self.breakdowns[0].difference

    def as_dict(self) -> dict[str, Any]:
        parts: dict[str, dict[str, Any]] = {"by_label": {}, "by_length": {}}
        for breakdown in self.breakdowns[1:]:
            parts[f"by_{breakdown.kind}"][breakdown.part] = _as_dict(breakdown)
        about = {"configs": [self.first, self.second], "seeds": list(self.seeds), "paired": self.paired}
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


def compare(folder: Location, first: str, second: str, modality: str | None = None) -> Comparison:
    sweep = load_snapshot(folder)
    task, selected = _task(sweep, modality, [first.lower(), second.lower()]), _recorded_epochs(sweep, folder)
    if task.test_scorer is None:
        raise InputError(f"{folder}: its data has no gold trees for test, so there is no F1 to compare")
    extras = extra_trees(task, selected)
    comparer, known = Comparer(task, task.test_scorer, selected, extras), [*sweep.plan, *(row.name for row in extras)]

    def row(given: str) -> str:
        if (name := next((name for name in known if name.lower() == given.lower()), None)) is None:
            raise InputError(unknown("configuration", given, known))
        if not comparer.parses(name):
            raise InputError(f"{name} has no finished seed with {task.output.name} trees")
        return name

    if (first := row(first)) == (second := row(second)):
        raise InputError(f"{first} is named twice: give two rows of the table")
    seeds, paired = (len(comparer.seeds(first)), len(comparer.seeds(second))), comparer.are_paired(first, second)
    breakdowns = list(comparer.breakdowns(first, second))
    return Comparison(first, second, task.output.name, seeds, paired, breakdowns, sweep.describe_scoring())
