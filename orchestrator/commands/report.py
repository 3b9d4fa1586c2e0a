"""`treesweep report`: make a sweep's tables, figures and report again, from the store alone."""

from argparse import Namespace
from dataclasses import replace

from orchestrator.console import say
from orchestrator.reports.files import write_results
from orchestrator.reports.formats import as_text
from orchestrator.results.pipeline import compare_rows, select_and_score
from orchestrator.results.snapshot import check_complete, load_snapshot
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.store.claims import Claims
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    folder = location_of(arguments.sweep)
    sweep = load_snapshot(folder)
    check_complete(sweep, folder)
    if columns := arguments.columns:
        settings = sweep.spec.settings.model_copy(
            update={"latex_columns": tuple(filter(None, map(str.strip, columns.split(","))))}
        )
        sweep = replace(sweep, spec=replace(sweep.spec, settings=settings))
    tasks = tasks_of(sweep)
    results = [select_and_score(sweep, tasks, trials) for trials in sweep.plan.values()]
    with Claims(sweep.store) as claims, claims.holding(f"sweeps/{sweep.spec.settings.name}"):
        tables, folder = write_results(compare_rows(sweep, tasks, results))
    print("\n".join(map(as_text, tables)), end="", flush=True)
    say(f"\nReport: {folder / 'report.html'}")
    return 1 if any(result.missing for result in results) else 0
