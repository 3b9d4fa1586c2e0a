"""The printed tables of a sweep: one for each task, with the columns that the task declares, and those that follow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestrator.reports.comparisons import comparison_tables
from orchestrator.reports.formats import FLAGGED, OUTSIDE_TEXT, PAPER_ROW, READS_PUNCTUATION
from orchestrator.reports.notes import UNDER_BASELINE_NOTE, comparison_notes, method_notes, paper_note, sweep_notes
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.rows import Result, Scored
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Detail, Number, Table
from orchestrator.results.tasks.registry import reported
from orchestrator.results.tasks.task import Task
from orchestrator.spec.conventions import describe_method


def marks_of(line: Scored) -> list[str]:
    """Return the marks that follow a row's name."""
    if not isinstance(line, Result):
        return []
    row = line.configuration
    applies = {OUTSIDE_TEXT: row.uses_outside_text, READS_PUNCTUATION: row.reads_segments, FLAGGED: bool(line.flags)}
    return [mark for mark in applies if applies[mark]]


def labels(line: Scored, sweep: Sweep) -> list[str | Number]:
    wanted = f" of {sweep.spec.settings.seeds}" if isinstance(line, Result) and line.missing else ""
    return [" ".join([line.name, *marks_of(line)]), f"{line.seeds}{wanted}"]


def task_table(task: Task[Any], lines: Sequence[Scored]) -> Table:
    """Make a line for each of `lines`, with the paper's under it, and a last one for a baseline that is no row."""
    sweep = task.sweep
    output = task.output.name
    present = {name for line in lines for name in line.row(output, task.whole).summary}
    optional = present & {metric.name for metric in task.metrics if metric.shown == "if any"}
    shown = [metric for metric in task.metrics if metric.shown == "always" or metric.name in optional]
    categories = (task.whole, *sweep.corpus.categories)
    columns = [(category, metric) for category in categories for metric in shown if metric.by_category]
    prefixes = {category: category if sweep.corpus.categories else "" for category in categories}
    header = [f"{prefixes[category]} {metric.heading}".strip() or metric.name for category, metric in columns]
    header += [metric.heading or metric.name for metric in shown if not metric.by_category]
    columns += [(task.whole, metric) for metric in shown if not metric.by_category]
    rows: list[list[str | Number]] = []
    for line in lines:
        scored = [(metric, line.row(output, category)) for category, metric in columns]
        name, seeds = labels(line, sweep)
        name = f"{name} (baseline)" if task.is_baseline(line.name) else name
        rows.append([name, seeds, *(metric.cell(row.summary) for metric, row in scored)])
        published = sweep.paper.figures(line.name) if sweep.paper and isinstance(line, Result) else {}
        cells = [metric.cell(published, row.key.flat_name(metric.name)) for metric, row in scored]
        if any(cell.value is not None for cell in cells):
            rows.append([PAPER_ROW, "", *("" if cell.value is None else cell for cell in cells)])
    baselines = [metric.baseline for metric in shown if metric.baseline and metric.baseline.name in present]
    is_a_row = any(task.is_baseline(line.name) for line in lines)
    for baseline in baselines[1:] if is_a_row else baselines:  # any further one is of another test set
        # A baseline depends on the gold alone, so any line that has it will do.
        of_task = (row for line in lines for row in line.rows if row.key.output == task.output.name)
        known = {row.key.category: row.summary for row in of_task if baseline.name in row.summary}
        row = (baseline.cell(known.get(name, {})) if metric.baseline is baseline else "" for name, metric in columns)
        rows.append([task.baseline_heading(baseline), "", *row])
    return Table(f"{sweep.title}: {task.title}" if task.title else sweep.title, ["config", "seeds", *header], rows, [])


def _brief_note(sweep: Sweep) -> str:
    """Stand in for the full notes under a table of objects, since in LaTeX each table stands alone."""
    scoring = sweep.spec.settings.scoring
    method = f"C is corpus F1, and I is F1 by item: {describe_method(scoring.convention, scoring.punctuation)}."
    paper = f" {paper_note(sweep.paper.source)}" if sweep.paper else ""
    preset = " Generated data gets a smaller preset." if sweep.spec.preset else ""
    return Detail(f"{method} {UNDER_BASELINE_NOTE}{paper}{preset} See the last table's notes.")


def with_notes(results: SweepResults, more_notes: Sequence[str], more_tables: Sequence[Table]) -> list[Table]:
    """Make the tasks' tables. The full notes go under the first for captions, and under the very last for objects."""
    sweep = results.sweep
    lines = {
        task: [line for line in results.scored if line.gives(task.output.name)] for task in reported(results.tasks)
    }
    tables = [task_table(task, lines[task]) for task in lines if lines[task]]
    if rest := [line for line in results.configs if not any(line.gives(task.output.name) for task in lines)]:
        rows = [labels(line, sweep) for line in rest]
        tables.append(Table(f"{sweep.title}: trained, with nothing to report", ["config", "seeds"], rows, []))
    notes = sweep_notes(results, [*method_notes(sweep, list(filter(lines.get, results.tasks))), *more_notes])
    tables += more_tables
    if sweep.corpus.objects:
        place = len(tables) - 1
        brief = _brief_note(sweep)
    else:
        place = 0
        brief = Detail(f"{sweep.describe_data()} See the first table's notes.")
    tables[place] = replace(tables[place], notes=[*tables[place].notes, *notes])
    return [replace(table, notes=table.notes or [brief]) for table in tables]


def result_tables(results: SweepResults) -> list[Table]:
    return with_notes(results, list(comparison_notes(results)), list(comparison_tables(results)))
