"""Write the result files of a sweep, under `OUT/sweeps/NAME/`."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from data_pipelines.storage.checksums import checksum
from data_pipelines.storage.own_files import holds
from data_pipelines.storage.remote import Location
from orchestrator.reports.analysis import analysis_table, statistics_table
from orchestrator.reports.csv_files import analysis_lines, contrast_line, results_csv
from orchestrator.reports.formats import as_csv, as_markdown
from orchestrator.reports.html import render_report
from orchestrator.reports.latex import results_tex
from orchestrator.reports.plots.curves import agreement_curves, learning_curves, loss_curves
from orchestrator.reports.plots.disputes import dispute_plots
from orchestrator.reports.plots.overview import overview
from orchestrator.reports.plots.plot import Plot
from orchestrator.reports.plots.words import word_plots
from orchestrator.reports.search import search_rows
from orchestrator.reports.table_record import table_record
from orchestrator.reports.tables import result_tables
from orchestrator.reports.tree_browser import View
from orchestrator.reports.tree_files import first_seeds, other_tree_files, selected_tree_files
from orchestrator.results.analysis.study import Study
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.snapshot import snapshot_text
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.selection.outputs import WORD_TREES
from orchestrator.spec.stored_models import settings_to_store
from orchestrator.store.earlier import keeps_agreement
from orchestrator.store.replacing import replace_together
from orchestrator.store.series_record import SERIES
from orchestrator.store.sweep_record import (
    RECORD,
    SNAPSHOT,
    DataRecord,
    SelectedEpoch,
    SweepRecord,
    own_result_files,
    record_if_any,
    record_text,
    with_command,
)


def _record(results: SweepResults, notes: Sequence[str], files: list[str]) -> SweepRecord:
    sweep = results.sweep
    extras = dict[str, dict[str, float]]()
    selected = {trial.group: dict[int, SelectedEpoch]() for trials in sweep.plan.values() for trial in trials}
    for done in (done for result in results.configs for done in result.finished):
        selected[done.trial.group][done.trial.seed] = SelectedEpoch(trial=done.trial.id, epoch=done.epoch)
    for extra in results.extras:
        extras.setdefault(extra.name, {}).update(extra.flat_summary(), seeds=extra.seeds)
    encoders = {name: trials[0].text.encoder for name, trials in sweep.plan.items()}
    settings = sweep.spec.settings.model_dump(mode="json", include={"name", "seeds", "epochs", "selection", "scoring"})
    epochs = {name: trials[0].epochs if trials[0].configuration.train else 0 for name, trials in sweep.plan.items()}
    return SweepRecord(
        settings=settings | {"epochs": max(epochs.values())},
        epochs=epochs,
        data=DataRecord.of(sweep.corpus),
        gold={name: gold.fingerprint for name, gold in sweep.source.all_gold().items()},
        notes=list(notes),
        selected=selected,
        consensus=[name for extra in results.extras if extra.output == WORD_TREES.name for name in extra.voters],
        guests=extras,
        failed_in_search=sweep.search.failed if sweep.search else {},
        files=files,
        models={row.name: settings_to_store(row) for row in sweep.spec.configurations},
        ties=sweep.ties,
        test_sets=list(sweep.test_sets),
        table=table_record(results),
        text_models={name: encoder.location for name, encoder in encoders.items() if encoder},
    )


def _imported_from(sweep: Sweep, folder: Location) -> set[str]:
    """Name the files in the sweep's own folder that `trees=` reads. The same command must find them again."""
    if not isinstance(folder, Path):
        return set()
    root = folder.resolve()
    paths = (path for trees in sweep.imported.values() for path in trees.files)
    return {path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)}


def _users_trees(sweep: Sweep, folder: Location, files: Mapping[str, bytes], earlier: Collection[str]) -> set[str]:
    """Find the user's files that lie just where our copies of their imported trees would go. They stay there."""
    copies = [name for name in files for row in sweep.imported if name.startswith(f"trees/{row}/")]
    present = [name for name in copies if (folder / name).is_file()]
    theirs = {name for name in present if name not in earlier and not holds(folder / name, files[name])}
    return theirs | _imported_from(sweep, folder).intersection(present)


def _encoded(files: Mapping[str, str | bytes]) -> dict[str, bytes]:
    return {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}


def comparison_files(results: SweepResults) -> dict[str, str]:
    sweep = results.sweep
    files = dict(other_tree_files(results))
    if results.contrasts:
        files["controls.csv"] = as_csv([contrast_line(row) | {"data": sweep.corpus.name} for row in results.contrasts])
    return files | ({"search.csv": as_csv(search_rows(sweep, sweep.search))} if sweep.search else {})


def write_folder(
    results: SweepResults,
    tables: Sequence[Table],
    files: Mapping[str, str | bytes],
    plots: list[Plot],
    views: list[View],
) -> Location:
    """Write `files`, `plots` and what every sweep has, and remove what is left of an earlier run."""
    sweep = results.sweep
    title = results.sweep.title
    settings = results.sweep.spec.settings
    folder = sweep.store.sweep(settings.name)
    plots = [
        *plots,
        *(plot for draw in (learning_curves, loss_curves, agreement_curves) for plot in draw(results.configs, title)),
    ]
    files = {**files, **comparison_files(results), **dict(file for plot in plots for file in plot.files().items())}
    earlier = record_if_any(folder)
    is_on_same_data = earlier and earlier.data.fingerprint == sweep.corpus.fingerprint
    commands = with_command(earlier.commands if earlier and is_on_same_data else [], sweep.spec.command)
    about = settings.description
    data = sweep.describe_data()
    report = render_report(
        title, description=about, data=data, tables=tables, plots=plots, views=views, commands=commands
    )
    texts = {"results.md": "\n".join(map(as_markdown, tables)), "results.tex": results_tex(sweep, tables)}
    earlier_files = set(earlier.files if earlier else ())
    contents = _encoded(files)
    for name in _users_trees(sweep, folder, contents, earlier_files):
        del contents[name]
    record = _record(results, max((table.notes for table in tables), key=len), list(contents))
    record.commands = commands
    record.keeps_agreement = settings.selection.by == "agreement" and keeps_agreement(earlier, sweep.corpus.fingerprint)
    epochs = {group: {seed: seeds[seed].epoch for seed in seeds} for group, seeds in record.selected.items()}
    contents |= _encoded(texts | {"report.html": report, "selection.json": json.dumps(epochs, indent=2) + "\n"})
    record.checksums = {name: checksum([content]) for name, content in contents.items()}
    contents |= _encoded({SNAPSHOT: snapshot_text(sweep), RECORD: record_text(record)})
    # The earlier run's files would pass for this one's. Their trials stay in the store.
    own = own_result_files(folder, earlier)
    of_a_series = own.checksums.keys() if SERIES in own.checksums else set()
    replace_together(own, contents, (earlier_files | of_a_series) - contents.keys() - _imported_from(sweep, folder))
    return folder


def write_tables(results: SweepResults, tables: Sequence[Table], analysis: Table | None) -> Location:
    """Write the tables, with all the files and plots that go with them. An `analysis` comes first."""
    sweep = results.sweep
    files = {"results.csv": results_csv(results)}
    plots, views = first_seeds(results)
    if analysis:
        files["analysis.csv"] = as_csv(list(analysis_lines(analysis, sweep.corpus.name)))
    if parts := sweep.source.parts:
        files["problems.csv"] = as_csv([problem._asdict() for problem in parts.problems], ["path", "effect", "cause"])
        files["statistics.md"] = as_markdown(statistics_table(sweep.source))
    else:
        study = Study(sweep, results.configs)
        title = sweep.title
        plots += [*overview(sweep, results.configs, title), *word_plots(study, title), *dispute_plots(study, title)]
    files |= selected_tree_files(results)
    return write_folder(results, [*filter(None, [analysis]), *tables], files, plots, views)


def write_results(results: SweepResults) -> tuple[list[Table], Location]:
    """Write all the result files, and return the tables to print and the folder."""
    tables = result_tables(results)
    analysis = analysis_table(Study(results.sweep, results.configs))
    return [tables[0], *filter(None, [analysis]), *tables[1:]], write_tables(results, tables, analysis)
