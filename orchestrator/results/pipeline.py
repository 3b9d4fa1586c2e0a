"""The one way from the store to rows of numbers: select, score, and then compare the rows with each other."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

from models.importing import blaming
from orchestrator.results.differences import Comparer, Contrast, contrasts
from orchestrator.results.extra_trees import ExtraTrees, extra_trees
from orchestrator.results.other_selections import with_other_selections
from orchestrator.results.rows import Numbers, Result, Row, Scored, TrialResult
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import Tasks, reported_trees
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.selection.checkpoints import select_checkpoints
from orchestrator.selection.outputs import read_predictions
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import TrialFolder

_Scored = TypeVar("_Scored", bound=Scored)


@dataclass(frozen=True)
class SweepResults:
    """All the numbers of a sweep. Every report is made from them."""

    sweep: Sweep
    tasks: Tasks
    configs: Sequence[Result]
    extras: Sequence[ExtraTrees] = ()
    contrasts: Sequence[Contrast] = ()

    @property
    def scored(self) -> list[Scored]:
        return [*self.configs, *self.extras]


def training_curves(trial: Trial, folder: TrialFolder) -> dict[str, Mapping[int, float]]:
    curves: dict[str, dict[int, float]] = {}
    for epoch in range(1, trial.epochs + 1):
        for name, value in folder.metrics(epoch).items():
            curves.setdefault(name, {})[epoch] = value
    return dict(curves)


def select_and_score(sweep: Sweep, tasks: Tasks, trials: Sequence[Trial]) -> Result:
    """Select a checkpoint for each of one configuration's trials, and score it in every task that the model has."""
    configuration = trials[0].configuration
    rows = list[Row]()
    tasks = [task for task in tasks if task.output.is_given_by(configuration.model)]
    # A fault in a user's own task is a fault in the input.
    with blaming(f"scoring {configuration.name}") if configuration.model.extra_tasks else nullcontext():
        choices = select_checkpoints(sweep, trials, [task.output for task in tasks])
        epochs = {trial: epoch for choice in choices.values() for trial, epoch in choice.epochs.items()}
        missing = [trial for trial in trials if trial not in epochs]
        flags = [f"{flag} ({name})" if name else flag for name, choice in choices.items() for flag in choice.flags]
        flags += [f"taught by {path}, which may be gold" for path in configuration.teacher_files]
        rule = next((choice.rule for choice in choices.values() if choice.epochs), "last")
        agreed = {trial: epoch for choice in choices.values() for trial, epoch in choice.agreed.items()}
        agreement = {category: choice.agreement for category, choice in choices.items()}

        # Gold is used from here on only.
        curves = {trial: training_curves(trial, sweep.store.trial(trial.id)) for trial in epochs}
        for task in tasks:
            rows += task.rows(configuration.name, read_predictions(sweep, task.output, epochs, "test"))
            for trial in epochs:
                curves[trial] |= task.curves(trial)
        finished = [TrialResult(trial, epoch, curves[trial]) for trial, epoch in epochs.items()]
        seeds = sweep.spec.settings.seeds - len({trial.seed for trial in missing})
        result = Result(configuration.name, seeds, rows, configuration, finished, missing, flags, agreement)
        result = replace(result, selected_by=rule, agreed=agreed)
        for task in tasks:
            result = task.refine(result)
    for task in reported_trees(tasks):
        result = with_other_selections(result, task)
    return result


def _marks(task: TreeTask, comparer: Comparer, results: Sequence[Result], extras: Sequence[ExtraTrees]) -> Numbers:
    """Give 1 to each row that may be the best, and 0 to each that is beaten. One seed of a model is no rival."""
    figures = {line.name: line.row(task.output.name, task.whole).summary for line in (*results, *extras)}
    real = [result.name for result in results if not result.configuration.is_control]
    ours = [name for name in real if f"{task.f1}_std" in figures[name]]
    rivals = ours + [extra.name for extra in extras if not extra.voters]
    if not ours or len(rivals) < 2:
        return {}
    under_baseline = [name for name in rivals if figures[name]["over_baseline"] < 0]
    return comparer.best_marks(rivals) | dict.fromkeys(under_baseline, 0)


def _marked(lines: Sequence[_Scored], task: TreeTask, marks: Numbers) -> list[_Scored]:
    rows = {name: {"may_be_best": mark} for name, mark in marks.items()}
    return [line.with_row(line.row(task.output.name, task.whole).adding(rows.get(line.name, {}))) for line in lines]


def compare_rows(sweep: Sweep, tasks: Tasks, results: Sequence[Result]) -> SweepResults:
    """Add what needs every configuration: imported trees, the consensus row, the marks of the best, and controls."""
    all_extras = list[ExtraTrees]()
    all_contrasts = list[Contrast]()
    selected = {result.configuration: result.epochs for result in results}
    for task in reported_trees(tasks):
        extras = extra_trees(task, selected)
        if task.test_scorer:
            comparer = Comparer(task, task.test_scorer, selected, extras)
            marks = _marks(task, comparer, results, extras)
            results = _marked(results, task, marks)
            extras = _marked(extras, task, marks)
            all_contrasts += contrasts(results, task, comparer)
        all_extras += extras
    return SweepResults(sweep, tasks, results, all_extras, all_contrasts)
