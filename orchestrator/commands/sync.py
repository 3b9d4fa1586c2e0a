"""`treesweep sync`: send MLflow what it lacks of a store's sweeps."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from data_pipelines.errors import InputError, redacted
from orchestrator.backends.mlflow.mirror import Mirror
from orchestrator.backends.mlflow.series import mirror_series
from orchestrator.console import say, warn
from orchestrator.results.pipeline import select_and_score
from orchestrator.results.series import load_series
from orchestrator.results.snapshot import check_complete, load_snapshot
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.run.rewriting import every_series
from orchestrator.spec.values import from_environment
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store
from orchestrator.store.locations import choose_sweeps, open_store
from orchestrator.store.trial_lists import read_trial_lists


def _sync(store: Store, name: str, uri: str | None, experiment: str | None, claims: Claims, *, quiet: bool) -> bool:
    try:
        sweep = load_snapshot(store.sweep(name))
        check_complete(sweep, store.sweep(name))
    except InputError as error:  # the other sweeps can still be sent
        warn(str(error))
        return False
    settings = sweep.spec.settings.model_copy(
        update={"tracking_uri": uri} | ({"experiment": experiment} if experiment else {})
    )
    sweep = replace(sweep, spec=replace(sweep.spec, settings=settings))
    mirror = Mirror(sweep, claims)
    tasks = tasks_of(sweep)
    for trials in sweep.plan.values():
        mirror.log(select_and_score(sweep, tasks, trials))
    mirror.finish(store.sweep(name))
    if mirror.experiment_id is not None and not quiet:
        print(f"{name}: {len(sweep.plan)} configurations are in {redacted(mirror.uri)}", flush=True)
        for uris in mirror.models.values():
            for group, uri in uris.items():
                print(f"  {group}: {uri}", flush=True)
    return mirror.experiment_id is not None


def _sync_series(
    store: Store, name: str, uri: str | None, experiment: str | None, claims: Claims, *, quiet: bool
) -> bool:
    try:
        series = load_series(store, name)
    except InputError as error:
        warn(str(error))
        return False
    with claims.holding("mlflow"):
        is_sent = mirror_series(series, uri, experiment) is not None
    if is_sent and not quiet:
        print(f"{name}: the table of {len(series.record.parts)} sweeps is in MLflow", flush=True)
    return is_sent


def sync_store(
    store: Store,
    only: Sequence[str] = (),
    uri: str | None = None,
    experiment: str | None = None,
    *,
    quiet: bool = False,
) -> bool:
    """Send the finished sweeps and series, or `only` some. Return whether MLflow has all of them."""
    lists = read_trial_lists(store)
    series = every_series(store)
    known = [*lists, *series]
    names = [name for wanted in only for name in choose_sweeps(known, wanted)] or known
    parts = [part.sweep for name in names if name in series for part in series[name].parts if part.sweep in lists]
    complete = True
    with Claims(store) as claims:
        for name in dict.fromkeys([*parts, *names]):
            if name in series:
                complete &= _sync_series(store, name, uri, experiment, claims, quiet=quiet)
            elif lists[name].results_written:
                complete &= _sync(store, name, uri, experiment, claims, quiet=quiet)
            else:
                say(f"{name}: not finished. Its own command sends it, as its configurations end")
    return complete


def run(arguments: Namespace) -> int:
    store, only = open_store(arguments.out)
    uri = arguments.tracking_uri or from_environment("tracking_uri")
    return 0 if sync_store(store, [only] if only else [], uri, arguments.experiment) else 1
