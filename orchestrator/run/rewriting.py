"""Write results again from the store alone, for a sweep or for a series."""

from collections.abc import Sequence

from data_pipelines.storage.files import names_in
from data_pipelines.storage.remote import Location
from orchestrator.reports.files import write_results
from orchestrator.reports.series import write_series
from orchestrator.results.pipeline import compare_rows, select_and_score
from orchestrator.results.series import series_of
from orchestrator.results.snapshot import check_complete, load_snapshot
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store
from orchestrator.store.series_record import SeriesRecord, is_series, read_series


def finished_sweeps(folder: Location) -> list[Sweep]:
    """Load the sweep in a folder, or each sweep of the series there."""
    parts = read_series(folder).parts if is_series(folder) else ()
    folders = [folder.resolve().with_name(part.sweep) for part in parts] or [folder]
    sweeps = list(map(load_snapshot, folders))
    for sweep, its_folder in zip(sweeps, folders, strict=True):
        check_complete(sweep, its_folder)
    return sweeps


def rewrite_sweep(sweep: Sweep) -> tuple[list[Table], bool]:
    """Return the tables, and whether every seed had finished."""
    tasks = tasks_of(sweep)
    results = [select_and_score(sweep, tasks, trials) for trials in sweep.plan.values()]
    with Claims(sweep.store) as claims, claims.holding(f"sweeps/{sweep.spec.settings.name}"):
        tables, _ = write_results(compare_rows(sweep, tasks, results))
    return tables, not any(result.missing for result in results)


def rewrite_series(store: Store, name: str, record: SeriesRecord, latex_columns: Sequence[str] = ()) -> Table:
    with Claims(store) as claims, claims.holding(f"sweeps/{name}"):
        table, _ = write_series(series_of(store, name, record), tuple(latex_columns))
        # A sweep that had this name has been replaced, and needs its trials no longer.
        (store.rosters / f"{name}.json").unlink(missing_ok=True)
    return table


def every_series(store: Store) -> dict[str, SeriesRecord]:
    names = (name for name in sorted(names_in(store.sweeps)) if is_series(store.sweep(name)))
    return {name: read_series(store.sweep(name)) for name in names}
