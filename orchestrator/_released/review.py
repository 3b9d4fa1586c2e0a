"""Adapters for the released comparisons between rows, which take panels and outcomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from data_pipelines.remote import Location
from orchestrator._released.outcomes import (
    Choices,
    Guest,
    Outcome,
    as_extra,
    as_guest,
    as_outcome,
    as_result,
    as_results,
)
from orchestrator._released.scoring import Panel, PanelTask
from orchestrator.evaluation.bootstrap import Difference
from orchestrator.evaluation.scores import Scorer
from orchestrator.reports import comparisons
from orchestrator.reports.csv_files import contrast_line
from orchestrator.reports.formats import cell_text, written
from orchestrator.reports.notes import comparison_notes
from orchestrator.results import compare as stored
from orchestrator.results import differences
from orchestrator.results.extra_trees import extra_trees
from orchestrator.results.other_selections import with_other_selections
from orchestrator.results.pipeline import compare_rows
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.results.tasks.registry import reported_trees, tasks_of
from orchestrator.results.tasks.trees import TreeTask

FIGURES = ("consensus_f1", "last_epoch_f1", "likelihood_f1", "oracle_f1", "oracle_gap")


def with_alternatives(outcome: Outcome, panels: Sequence[Panel]) -> Outcome:
    result = as_result(outcome)
    for panel in panels:
        result = with_other_selections(result, PanelTask(panel))
    return as_outcome(result)


def selection_table(outcomes: Sequence[Outcome], panel: Panel, title: str, method: str) -> Table | None:
    table = comparisons.selection_table(as_results(outcomes), PanelTask(panel), title, method)
    return table and written(table)


def guests_of(workload: Sweep, selected: Choices, panel: Panel) -> list[Guest]:
    return list(map(as_guest, extra_trees(PanelTask(panel, workload), selected)))


class Comparer(differences.Comparer):
    def __init__(self, panel: Panel, scorer: Scorer, selected: Choices, guests: Sequence[Guest]) -> None:
        super().__init__(PanelTask(panel), scorer, selected, list(map(as_extra, guests)))


@dataclass(frozen=True)
class Contrast:
    panel: Panel
    real: Outcome
    control: Outcome
    difference: Difference
    has_interval: bool

    def of_rows(self) -> differences.Contrast:
        task, images = PanelTask(self.panel), self.control.configuration.images
        real, control = (result.row(task.output.name, task.whole) for result in as_results([self.real, self.control]))
        return differences.Contrast(task, images, real, control, self.difference, self.has_interval)

    def cells(self) -> list[str]:
        return list(map(cell_text, comparisons.contrast_cells(self.of_rows())))

    def columns(self) -> Mapping[str, object]:
        return contrast_line(self.of_rows())


def contrasts(outcomes: Sequence[Outcome], panel: Panel, comparer: Comparer) -> Iterator[Contrast]:
    named = {outcome.configuration.name: outcome for outcome in outcomes}
    for contrast in differences.contrasts(as_results(outcomes), PanelTask(panel), comparer):
        real, control = (named[row.key.configuration] for row in (contrast.real, contrast.control))
        yield Contrast(panel, real, control, contrast.difference, contrast.has_interval)


def controls_table(found: Sequence[Contrast], title: str, method: str) -> Table | None:
    table = comparisons.controls_table([contrast.of_rows() for contrast in found], title, method)
    return table and written(table)


def _beside_baseline(task: TreeTask, lines: Sequence[Any]) -> list[Any]:
    return [replace(line, rows=list(map(task.beside_baseline, line.rows))) for line in lines]


class Review:
    def __init__(self, workload: Sweep, outcomes: Sequence[Outcome], panels: Sequence[Panel]) -> None:
        tasks = [PanelTask(panel, workload) for panel in panels]
        self.results = compare_rows(workload, tasks, as_results(outcomes))
        for real in reported_trees(tasks_of(workload)):
            configs, extras = (_beside_baseline(real, lines) for lines in (self.results.configs, self.results.extras))
            self.results = replace(self.results, configs=configs, extras=extras)
            for task in (task for task in tasks if task.output == real.output):
                task.baseline = real.baseline
        self.outcomes, self.guests = [*map(as_outcome, self.results.configs)], [*map(as_guest, self.results.extras)]
        self.tables = list(map(written, comparisons.comparison_tables(self.results)))

    def voters(self, modality: str | None) -> list[str]:
        return [name for guest in self.guests if modality in (None, guest.modality) for name in guest.voters]

    def guest_figures(self) -> dict[str, dict[str, float]]:
        figures: dict[str, dict[str, float]] = {}
        for guest in self.guests:
            figures.setdefault(guest.name, {}).update(guest.summary, seeds=guest.seeds)
        return figures

    @property
    def notes(self) -> list[str]:
        return list(comparison_notes(self.results))

    def files(self) -> Iterator[tuple[str, str]]:
        from orchestrator.reports.files import comparison_files

        return iter(comparison_files(self.results).items())


def compare(folder: Location, first: str, second: str, modality: str | None = None) -> comparisons.ComparisonReport:
    return comparisons.ComparisonReport(**vars(stored.compare(folder, first, second, modality)))
