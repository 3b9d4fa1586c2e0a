"""The result files of a sweep, under `OUT/sweeps/NAME/`."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from data_pipelines.corpus import HELD_OUT
from data_pipelines.errors import InputError
from data_pipelines.files import files_in, write_atomically, write_json
from data_pipelines.remote import Location
from data_pipelines.trees import format_trees
from orchestrator.analysis.study import Study
from orchestrator.results.browser import browser_view
from orchestrator.results.csv_rows import analysis_rows, guest_row, outcome_row
from orchestrator.results.csv_rows import common_columns as common_columns
from orchestrator.results.formats import as_csv, as_latex, as_lines, as_markdown
from orchestrator.results.outcome import Outcome
from orchestrator.results.plots.curves import agreement_curves, learning_curves
from orchestrator.results.plots.disputes import dispute_plots
from orchestrator.results.plots.overview import overview
from orchestrator.results.plots.plot import Plot
from orchestrator.results.plots.words import word_plots
from orchestrator.results.report import render_report
from orchestrator.results.review import Review
from orchestrator.results.snapshot import save_snapshot
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table
from orchestrator.spec.stored_models import settings_to_store
from orchestrator.store.sweep_record import Checkpoint, DataRecord, SweepRecord, read_record, write_record

_TREE_FILE = re.compile(r"trees/[^/]+/seed[^/]*\.(dev|test)\.txt")


def _record(
    sweep: Sweep, outcomes: Sequence[Outcome], notes: Sequence[str], files: list[str], review: Review | None
) -> SweepRecord:
    settings, corpus = sweep.spec.settings, sweep.corpus
    selected: dict[str, dict[int, Checkpoint]] = {trial.group: {} for own in sweep.plan.values() for trial in own}
    for seed in (seed for outcome in outcomes for seed in outcome.seeds):
        selected[seed.trial.group][seed.trial.seed] = Checkpoint(trial=seed.trial.id, epoch=seed.epoch)
    return SweepRecord(
        settings=settings.model_dump(mode="json", include={"name", "seeds", "epochs", "selection", "scoring"}),
        data=DataRecord.of(corpus),
        gold={name: gold.fingerprint for name, gold in sweep.source.all_gold().items()},
        notes=list(notes),
        selected=selected,
        consensus=review.voters("language") if review else [],
        guests=review.guest_figures() if review else {},
        failed_in_search=sweep.search.failed if sweep.search else {},
        files=files,
        models={own.name: settings_to_store(own) for own in sweep.spec.configurations},
    )


def _written_before(folder: Location) -> set[str]:
    """By an earlier run under this name. Users keep files of their own here too."""
    present = files_in(folder, recursive=True).keys()
    found = {name for name in present if _TREE_FILE.fullmatch(name)}
    with suppress(InputError):
        found |= present & read_record(folder).files
    return found


def write_sweep(
    sweep: Sweep,
    outcomes: Sequence[Outcome],
    tables: Sequence[Table],
    files: Mapping[str, str | bytes],
    *,
    plots: Sequence[Plot],
    views: Sequence[Mapping[str, Any]],
    review: Review | None = None,
) -> Location:
    """`files`, `plots`, and what every sweep has. `views` are for the report's tree browser."""
    settings, title = sweep.spec.settings, sweep.title
    folder = sweep.store.sweep(settings.name)
    files = {**files, **dict(review.files() if review else ())}
    plots = [*plots, *learning_curves(outcomes, title), *agreement_curves(outcomes, title)]
    files = {**files, **{name: content for plot in plots for name, content in plot.files().items()}}
    report = render_report(
        title, description=settings.description, data=sweep.describe_data(), tables=tables, plots=plots, views=views
    )
    shared = {
        "results.md": "\n".join(map(as_markdown, tables)),
        "results.tex": "\n".join(map(as_latex, tables)),
        "report.html": report,
    }
    for name, content in {**files, **shared}.items():
        write_atomically(folder / name, content)
    # They would pass for this run's. Their trials stay in the store.
    for path in (folder / name for name in _written_before(folder) - files.keys()):
        path.unlink()
        if isinstance(path, Path):
            with suppress(OSError):
                path.parent.rmdir()
    record = _record(sweep, outcomes, max((table.notes for table in tables), key=len), list(files), review)
    epochs = {group: {seed: own.epoch for seed, own in seeds.items()} for group, seeds in record.selected.items()}
    write_json(folder / "selection.json", epochs)
    save_snapshot(sweep)
    write_record(folder, record)
    return folder


def write_results(
    sweep: Sweep,
    outcomes: Sequence[Outcome],
    table: Table,
    analysis: Table | None = None,
    review: Review | None = None,
) -> Location:
    study, title, captions = Study(sweep, outcomes), sweep.title, sweep.corpus.captions
    guests = review.guests if review else []
    rows = [outcome_row(sweep, outcome) for outcome in outcomes] + [guest_row(sweep, guest) for guest in guests]
    files = {"results.csv": as_csv(rows)}
    if analysis:
        files["analysis.csv"] = as_csv(analysis_rows(analysis, sweep.corpus.name))
    for name, outcome in study.outcomes.items():
        for seed in outcome.seeds:
            for split in HELD_OUT:
                lines = format_trees(captions[split], study.trees(seed, split))
                files[f"trees/{name}/seed{seed.trial.seed}.{split}.txt"] = as_lines(lines)
    plots = [*overview(sweep, outcomes, title), *word_plots(study, title), *dispute_plots(study, title)]
    parses = {name: study.trees(outcome.seeds[0], "test") for name, outcome in study.outcomes.items() if outcome.seeds}
    parses = {guest.name: guest.parses["test"][0] for guest in guests} | parses
    view = browser_view(
        "sentences", captions["test"], sweep.source.gold.get("test"), parses, root_counts=study.convention == "vgnsl"
    )
    tables = [*filter(None, [analysis]), table, *(review.tables if review else ())]
    return write_sweep(sweep, outcomes, tables, files, plots=plots, views=[view], review=review)
