"""`treesweep report`: make a sweep's tables, figures and report again, from the store alone."""

from argparse import Namespace
from dataclasses import replace

from orchestrator.console import say
from orchestrator.reports.formats import as_text
from orchestrator.run.rewriting import finished_sweeps, rewrite_series, rewrite_sweep
from orchestrator.store.locations import location_of
from orchestrator.store.series_record import is_series, read_series


def run(arguments: Namespace) -> int:
    folder = location_of(arguments.sweep)
    sweeps = finished_sweeps(folder)
    columns = tuple(filter(None, map(str.strip, (arguments.columns or "").split(","))))
    if is_series(folder):
        finished = [rewrite_sweep(sweep)[1] for sweep in sweeps]
        is_complete = all(finished)
        tables = [rewrite_series(sweeps[0].store, folder.resolve().name, read_series(folder), columns)]
    else:
        (sweep,) = sweeps
        settings = sweep.spec.settings.model_copy(update={"latex_columns": columns} if columns else {})
        tables, is_complete = rewrite_sweep(replace(sweep, spec=replace(sweep.spec, settings=settings)))
    print("\n".join(map(as_text, tables)), end="", flush=True)
    say(f"\nReport: {folder.resolve() / 'report.html'}")
    return 0 if is_complete else 1
