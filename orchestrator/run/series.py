"""Put the finished sweeps of one command into one table."""

from collections.abc import Sequence
from contextlib import suppress

from data_pipelines.errors import InputError
from orchestrator.backends.mlflow.series import mirror_series
from orchestrator.console import warn
from orchestrator.results.series import load_series
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.run.rewriting import rewrite_series
from orchestrator.spec.settings import SeriesSpec
from orchestrator.store.claims import Claims
from orchestrator.store.series_record import SeriesPart, SeriesRecord, read_series
from orchestrator.store.sweep_record import has_results, with_command


def finish_series(spec: SeriesSpec, sweeps: Sequence[Sweep]) -> Table:
    """Write the series' files, and mirror its table in MLflow."""
    store = sweeps[0].store
    settings = sweeps[0].spec.settings
    folder = store.sweep(spec.name)
    if has_results(folder):
        warn(f"this replaces the sweep in {folder}. Its trials stay, and its command with another name= rebuilds it")
    parts = [
        SeriesPart(sweep=sweep.spec.settings.name, data=data, fingerprint=sweep.corpus.fingerprint)
        for (data, _), sweep in zip(spec.sweeps, sweeps, strict=True)
    ]
    commands: list[str] = []
    with suppress(InputError):  # there is no earlier series
        earlier = read_series(folder)
        commands = earlier.commands if any(part in parts for part in earlier.parts) else []
    commands = with_command(commands, sweeps[0].spec.command)
    record = SeriesRecord(
        parts=parts, description=settings.description, experiment=settings.experiment, commands=commands
    )
    table = rewrite_series(store, spec.name, record, settings.latex_columns)
    with Claims(store) as claims, claims.holding("mlflow"):
        mirror_series(load_series(store, spec.name), settings.tracking_uri)
    return table
