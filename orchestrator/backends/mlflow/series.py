"""Mirror the table of a series into an experiment of its own, with a run for each line."""

from collections.abc import Iterator

from data_pipelines.errors import redacted
from data_pipelines.storage.files import digest
from data_pipelines.storage.local_copies import local_copy
from orchestrator.backends.mlflow.connection import (
    client_for,
    create_database,
    describe_fault,
    experiment_name,
    open_experiment,
)
from orchestrator.backends.mlflow.location import database_uri, with_escaped_login
from orchestrator.backends.mlflow.runs import FIGURES, RunContent, put_run, sweep_tag
from orchestrator.backends.mlflow.stale_runs import retire_runs
from orchestrator.backends.mlflow.views import experiment_tags
from orchestrator.console import warn
from orchestrator.results.series import MEAN, Column, Series
from orchestrator.spec.settings import SweepSettings


def _runs(series: Series) -> Iterator[RunContent]:
    first = series.every_part[0].record
    generated = any(part.record.data.generated for part in series.every_part)
    tags = {"level": "configuration", sweep_tag(series.name): "true", "generated_data": str(generated).lower()}
    for row in series.rows():
        parts = [parts[row.step] for parts in series.parts.values()]
        sizes = " / ".join(dict.fromkeys(str(part.table.sentences) for part in parts))
        name = f"{row.name} at {sizes}" if series.steps > 1 else row.name
        parameters = {
            "config": name,
            "data": ", ".join(series.parts),
            "data_fingerprint": parts[0].record.data.fingerprint,
            "convention": first.settings["scoring"]["convention"],
            "punctuation": first.settings["scoring"]["punctuation"],
        }
        key = digest("series", parameters, [part.record.data.fingerprint for part in parts])
        yield RunContent(
            key, name, parameters, tags | {"flags": " ".join(row.marks)}, {**row.numbers, "seeds": row.seeds}
        )


def _send(series: Series, settings: SweepSettings, uri: str, experiment: str) -> str:
    client = client_for(uri)
    experiment_id = open_experiment(client, experiment, series.store)
    # The views sort by the first.
    columns = sorted(series.columns, key=lambda column: column != Column(MEAN))
    for tag, value in experiment_tags({}, [column.metric("f1") for column in columns], "F1").items():
        client.set_experiment_tag(experiment_id, tag, value)
    run_ids = [put_run(client, experiment_id, run) for run in _runs(series)]
    for figure in sorted(
        (series.store.sweep(series.name) / name for name in series.record.files if name.startswith(f"{FIGURES}/")),
        key=str,
    ):
        client.log_artifact(run_ids[0], str(local_copy(figure)), FIGURES)
    retire_runs(client, experiment_id, settings, series.store, run_ids, spare_running=False)
    return experiment_id


def mirror_series(series: Series, tracking_uri: str | None, experiment: str | None = None) -> str | None:
    """Send the table, and return its experiment's id. If MLflow fails, warn, and return None."""
    store = series.store
    settings = SweepSettings(
        name=series.name, tracking_uri=tracking_uri, experiment=experiment or series.record.experiment
    )
    uri = with_escaped_login(tracking_uri) if tracking_uri else database_uri(store)
    try:
        if not tracking_uri and not store.mlflow_database.exists():
            create_database(store)
        return _send(series, settings, uri, experiment_name(settings))
    except Exception as error:  # each driver has its own
        cause = describe_fault(error, uri)
        warn(f"MLflow at {redacted(uri)} lacks the table of {series.name}: {cause}. `treesweep sync` sends it")
        return None
