"""The table of a series, its learning curves, and their files under `OUT/sweeps/NAME/`."""

from collections.abc import Iterator

from data_pipelines.storage.checksums import checksum, sealed
from data_pipelines.storage.remote import Location
from models.config import readable
from orchestrator.reports.formats import FLAGGED, OUTSIDE_TEXT, READS_PUNCTUATION, as_csv, as_latex, as_markdown
from orchestrator.reports.html import render_report
from orchestrator.reports.latex import with_columns
from orchestrator.reports.notes import MARK_NOTES
from orchestrator.reports.plots.sample_sizes import sample_size_curves
from orchestrator.results.series import BASELINE, MEAN, MEASURES, Column, Series, SeriesRow
from orchestrator.results.tables import Detail, Number, Table
from orchestrator.spec.conventions import describe_method
from orchestrator.store.replacing import replace_together
from orchestrator.store.series_record import SERIES
from orchestrator.store.sweep_record import RECORD, SNAPSHOT, own_result_files, record_if_any


def _counts(series: Series, row: SeriesRow, measure: str) -> str:
    """Give a count once if the data sets agree in it, and else that of each."""
    counts = [row.numbers.get(Column(data).metric(measure)) for data in series.parts]
    texts = [f"{count:,.0f}" if count else "-" for count in counts]
    return " / ".join(texts if len(set(texts)) > 1 else texts[:1])


def _each_once(series: Series, column: Column) -> str:
    parts = series.parts.get(column.data, ())
    baselines = (part.table.baselines.get(column.test_set or "") for part in parts)
    return " or ".join(dict.fromkeys(baseline.name for baseline in baselines if baseline))


def _notes(series: Series, rows: list[SeriesRow], *, has_gold: bool) -> Iterator[str]:
    scoring = series.every_part[0].record.settings["scoring"]
    method = describe_method(scoring["convention"], scoring["punctuation"])
    if has_gold:
        yield f"Each figure is corpus F1 on test: {method}. ± is the standard deviation over seeds (n-1)."
    else:
        yield "No set has gold trees, so each figure is self-F1, the F1 between the seeds' test trees."
    of_every_part = [part.table.notes for part in series.every_part]
    shared = [note for note in of_every_part[0] if all(note in notes for notes in of_every_part)]
    yield from shared
    for data, parts in series.parts.items():
        about = parts[-1].table.about_data
        yield about if f" {data} " in about else f"{data}: {about}"
        own = dict.fromkeys(note for part in parts for note in part.table.notes if note not in shared)
        yield from (f"On {data}: {note}" for note in own)
        if has_gold and "" not in parts[-1].table.baselines:
            yield f"{data} has no gold trees, so there is no F1 for it, and no {MEAN}."
    if series.steps > 1:
        yield "Each smaller sample lies inside the larger. The vocabulary, the baseline and the teachers see only it."
    if named := [f"{name} for {column.heading}" for column in series.columns if (name := _each_once(series, column))]:
        yield f"The baseline is the strongest that needs no training: {', '.join(named)}."
    marks = {mark for row in rows for mark in row.marks}
    yield from (MARK_NOTES[mark] for mark in (READS_PUNCTUATION, OUTSIDE_TEXT) if mark in marks)
    if FLAGGED in marks:
        yield f"A row with {FLAGGED} is flagged in the table of one of the sweeps."
    yield Detail(
        f"Each sweep has its full table and its parsers: {', '.join(part.sweep for part in series.record.parts)}."
    )


def series_table(series: Series) -> Table:
    rows = list(series.rows())
    has_gold = any(part.table.baselines for part in series.every_part)
    metrics = [column.metric("f1" if has_gold else "self_f1") for column in series.columns]
    counts = ["sentences", "steps"] if series.steps > 1 else []
    lines: list[list[str | Number]] = [
        [
            " ".join([row.name, *row.marks]),
            *(_counts(series, row, measure) for measure in counts),
            "" if row.name == BASELINE else str(row.seeds),
            *(Number(row.numbers.get(metric), row.numbers.get(f"{metric}_std")) for metric in metrics),
        ]
        for row in rows
    ]
    header = ["config", *counts, "seeds", *(column.heading for column in series.columns)]
    title = f"{series.name} on {', '.join(series.parts)}"
    return Table(title, header, lines, list(_notes(series, rows, has_gold=has_gold)))


def _csv(series: Series) -> str:
    lines = [
        {"config": row.name, "seeds": row.seeds, "marks": " ".join(row.marks), **row.numbers} for row in series.rows()
    ]
    figures = [
        column.metric(measure) + end for measure in MEASURES for column in series.columns for end in ("", "_std")
    ]
    others = [Column(data).metric(measure) for measure in ("self_f1", "sentences", "steps") for data in series.parts]
    return as_csv(lines, ["config", "seeds", *figures, *others, "marks"])


def write_series(series: Series, latex_columns: tuple[str, ...] = ()) -> tuple[Table, Location]:
    """Write the series' files in place of any results of that name. Return its table and its folder."""
    table = series_table(series)
    plots = sample_size_curves(series)
    names = {row.name: readable(row.name) for row in series.rows()}
    record = series.record
    texts = {
        "results.csv": _csv(series),
        "results.md": as_markdown(table),
        "results.tex": as_latex(with_columns(table, latex_columns), label=f"tab:{series.name}", names=names),
        "report.html": render_report(
            table.title, description=record.description, tables=[table], plots=plots, commands=record.commands
        ),
    }
    contents = {name: text.encode() for name, text in texts.items()}
    contents |= {name: content for plot in plots for name, content in plot.files().items()}
    checksums = {name: checksum([content]) for name, content in contents.items()}
    written = record.model_copy(update={"notes": list(table.notes), "files": list(contents), "checksums": checksums})
    contents[SERIES] = sealed(written.model_dump(mode="json")).encode()
    folder = series.store.sweep(series.name)
    sweep = record_if_any(folder)
    own = own_result_files(folder, sweep)
    of_a_sweep = {*sweep.files, "selection.json", RECORD, SNAPSHOT} if sweep else set()
    replace_together(own, contents, (own.checksums.keys() | of_a_sweep) - contents.keys())
    return table, folder
