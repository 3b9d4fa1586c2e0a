"""Adapters for the released ways to draw and write a sweep's results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from data_pipelines.remote import Location
from orchestrator._released.outcomes import Outcome, as_outcome, as_results
from orchestrator._released.review import Review
from orchestrator._released.scoring import Judge, panels_of
from orchestrator._released.tables import results_of, with_numbers
from orchestrator.reports import files as result_files
from orchestrator.reports.formats import written
from orchestrator.reports.html import render_report
from orchestrator.reports.plots import curves
from orchestrator.reports.plots.overview import overview as overview_of_results
from orchestrator.reports.plots.plot import Plot
from orchestrator.results.pipeline import SweepResults, compare_rows, select_and_score
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.spec.plan import Trial


def learning_curves(outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    return curves.learning_curves(as_results(outcomes), title)


def agreement_curves(outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    return curves.agreement_curves(as_results(outcomes), title)


def overview(workload: Sweep, outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    return overview_of_results(workload, as_results(outcomes), title)


def as_html(table: Table, outcomes: Sequence[Outcome], description: str) -> str:
    plots = learning_curves(outcomes, table.title)
    return render_report(table.title, description=description, tables=[table], plots=plots)


def _results(workload: Sweep, outcomes: Sequence[Outcome], review: Review | None) -> SweepResults:
    if review:
        return replace(results_of(workload, outcomes, review.guests), contrasts=review.results.contrasts)
    # Without a review, there are no files of the consensus.
    return results_of(workload, [replace(outcome, consensus={}) for outcome in outcomes])


def write_sweep(
    workload: Sweep,
    outcomes: Sequence[Outcome],
    tables: Sequence[Table],
    files: Mapping[str, str | bytes],
    *,
    plots: Sequence[Plot],
    views: Sequence[Mapping[str, Any]],
    review: Review | None = None,
) -> Location:
    return result_files.write_folder(_results(workload, outcomes, review), tables, files, list(plots), list(views))


def write_results(
    workload: Sweep,
    outcomes: Sequence[Outcome],
    table: Table,
    analysis: Table | None = None,
    review: Review | None = None,
) -> Location:
    tables = [table, *(review.tables if review else ())]
    return result_files.write_tables(_results(workload, outcomes, review), tables, analysis and with_numbers(analysis))


def write_object_results(
    workload: Sweep, outcomes: Sequence[Outcome], tables: Sequence[Table], judge: Judge, review: Review | None = None
) -> Location:
    return result_files.write_tables(_results(workload, outcomes, review), tables, None)


class _Assessor:
    def __init__(self, workload: Sweep) -> None:
        self._sweep, self._tasks, self.panels = workload, tasks_of(workload), panels_of(workload)

    def conclude(self, trials: Sequence[Trial]) -> Outcome:
        return as_outcome(select_and_score(self._sweep, self._tasks, trials))

    def write(self, outcomes: Sequence[Outcome]) -> tuple[list[Table], Location]:
        tables, folder = result_files.write_results(compare_rows(self._sweep, self._tasks, as_results(outcomes)))
        return list(map(written, tables)), folder


def assessor_for(workload: Sweep) -> _Assessor:
    return _Assessor(workload)
