"""Adapters for the released tables, notes and lines of CSV, whose cells are text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_pipelines.source import Source
from models.config import Ability
from orchestrator._released.outcomes import Guest, Outcome, as_extra, as_result, as_results
from orchestrator._released.scoring import GivenScorers, Judge
from orchestrator._released.selection import stand_in
from orchestrator.evaluation.scores import Scorer
from orchestrator.reports import csv_files, search, tables
from orchestrator.reports import notes as all_notes
from orchestrator.reports.formats import ABSENT, PAPER_ROW, cell_text, written
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Number, Table
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.results.tasks.task import Metric
from orchestrator.selection.halving import SearchRecord
from orchestrator.spec.settings import Paper, Spec

MAY_BE_BEST = "may_be_best"
REVIEW_FIGURES = [
    "consensus_f1",
    "last_epoch_f1",
    "likelihood_f1",
    "oracle_f1",
    "oracle_gap",
    "members_f1",
    MAY_BE_BEST,
]
_F1 = {"corpus_f1": " C", "sentence_f1": " I"}
MEASURES = {
    "vision": _F1,
    "language": _F1,
    "clusters": {"accuracy": ""},
    "retrieval": {"text_to_image": " IR", "image_to_text": " TR"},
}


def results_of(workload: Sweep, outcomes: Sequence[Outcome], guests: Sequence[Guest] = ()) -> SweepResults:
    return SweepResults(workload, tasks_of(workload), as_results(outcomes), list(map(as_extra, guests)))


def comparable_paper(spec: Spec) -> Paper | None:
    return replace(stand_in(None, spec.settings), spec=spec).paper


def scoring_note(workload: Sweep) -> str:
    return workload.describe_scoring()


def sweep_notes(workload: Sweep, outcomes: Sequence[Outcome], methods: Sequence[str]) -> list[str]:
    return all_notes.sweep_notes(results_of(workload, outcomes), methods)


def cell(figures: Mapping[str, float], name: str, *, deviation: bool) -> str:
    style = "mark" if name.endswith(MAY_BE_BEST) else ".1f"
    return cell_text(Metric(name, format=style, std="table" if deviation else None).cell(figures))


def figure_rows(
    workload: Sweep,
    outcomes: Sequence[Outcome],
    columns: Sequence[str],
    *,
    without_deviation: Sequence[str] = (),
    guests: Sequence[Guest] = (),
) -> list[list[str]]:
    def cells(figures: Mapping[str, float]) -> list[str]:
        return [cell(figures, name, deviation=name not in without_deviation) for name in columns]

    rows = []
    for outcome in outcomes:
        rows.append([*map(cell_text, tables.labels(as_result(outcome), workload)), *cells(outcome.summary)])
        if workload.paper and (figures := workload.paper.figures(outcome.configuration.name)).keys() & columns:
            rows.append([PAPER_ROW, "", *("" if text == ABSENT else text for text in cells(figures))])
    return [*rows, *([guest.name, str(guest.seeds), *cells(guest.summary)] for guest in guests)]


def review_columns(outcomes: Sequence[Outcome], guests: Sequence[Guest], prefix: str = "") -> dict[str, str]:
    present = {name for outcome in outcomes for name in outcome.summary} | {
        n for guest in guests for n in guest.summary
    }
    columns = {f"{prefix}consensus_f1": "consensus", prefix + MAY_BE_BEST: "best"}
    return {name: heading for name, heading in columns.items() if name in present}


def make_table(
    workload: Sweep,
    outcomes: Sequence[Outcome],
    scorers: Mapping[str, Scorer],
    *,
    guests: Sequence[Guest] = (),
    notes: Sequence[str] = (),
) -> Table:
    task = GivenScorers(workload, scorers)
    table = written(tables.task_table(task, results_of(workload, outcomes, guests).scored))
    return replace(table, notes=sweep_notes(workload, outcomes, [*task.notes(), *notes]))


def make_tables(
    workload: Sweep,
    outcomes: Sequence[Outcome],
    judge: Judge,
    *,
    guests: Sequence[Guest] = (),
    notes: Sequence[str] = (),
    more: Sequence[Table] = (),
) -> list[Table]:
    return list(map(written, tables.with_notes(results_of(workload, outcomes, guests), notes, more)))


def headlines(ability: Ability) -> list[str]:
    names = ("corpus_f1", "self_f1") if MEASURES[ability] is _F1 else MEASURES[ability]
    return [f"{ability}_all_{name}" for name in names]


def statistics_table(source: Source) -> Table:
    from orchestrator.reports import analysis

    return written(analysis.statistics_table(source))


def search_rows(workload: Sweep, record: SearchRecord) -> list[dict[str, object]]:
    return search.search_rows(workload, record)


def search_table(workload: Sweep, record: SearchRecord) -> Table:
    return written(search.search_table(workload, record))


def common_columns(workload: Sweep, outcome: Outcome, *, category: str | None = None) -> dict[str, object]:
    return csv_files.method_columns(workload, as_result(outcome), category)


def guest_columns(workload: Sweep, guest: Guest) -> dict[str, object]:
    return {"config": guest.name} | csv_files.method_columns(workload, as_extra(guest))


def outcome_row(workload: Sweep, outcome: Outcome) -> dict[str, object]:
    results = results_of(workload, [outcome])
    cells = next(csv_files.result_lines(results, results.configs[0]))
    return {column: cells.get(column) for column in csv_files.results_header(results)}


def guest_row(workload: Sweep, guest: Guest) -> dict[str, object]:
    return next(csv_files.result_lines(results_of(workload, []), as_extra(guest)))


def with_numbers(table: Table) -> Table:
    """Read the numbers of an analysis back from its cells."""

    def number(text: str) -> Number:
        value, _, std = text.partition(" ± ")
        style = f".{len(value.partition('.')[2])}f"
        return Number() if value == ABSENT else Number(float(value), float(std) if std else None, style)

    def row(cells: Sequence[str]) -> list[str | Number]:
        if cells[0].strip().startswith(PAPER_ROW.strip()):
            return list(cells)
        named = zip(table.header, cells, strict=True)
        return [text if name in (table.header[0], "words", "noun") else number(text) for name, text in named]

    return replace(table, rows=[row(list(map(cell_text, cells))) for cells in table.rows])


def analysis_rows(table: Table, data: str) -> list[dict[str, object]]:
    return list(csv_files.analysis_lines(with_numbers(table), data))
