"""`treesweep sweep`: train what the store lacks, then select, score and report."""

import bdb
import shlex
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from data_pipelines.errors import InputError, StorageError, redacted
from orchestrator.console import RESULTS_PREFIX, say, show_traceback
from orchestrator.reports.formats import as_text
from orchestrator.results.sweep import Sweep
from orchestrator.run.loading import load_sweep
from orchestrator.run.receipts import Receipt, keep_receipt, valid_receipt
from orchestrator.spec.load import load_series
from orchestrator.spec.plan import Trial
from orchestrator.spec.rungs import most_epochs, rungs_of
from orchestrator.spec.settings import SeriesSpec
from orchestrator.workload.workload import to_run

if TYPE_CHECKING:
    from orchestrator.backends.ray.session import Connection
    from orchestrator.run.sweep import Finished


def run(arguments: Namespace) -> int:
    try:
        series = load_series(arguments.settings)
        load = partial(load_sweep, dry_run=arguments.dry_run, may_join_ray=not arguments.debug)
        sweeps = [load(spec) for _, spec in series.sweeps]
        if arguments.debug and not arguments.dry_run:
            return _debug(sweeps[0])
        if len(sweeps) > 1 and any(sweep.corpus.objects for sweep in sweeps):
            raise InputError("several data sets share a table only if they are of sentences or captions, not objects")
        if arguments.dry_run:
            return max(map(_dry_run, sweeps))
        return _series(series, sweeps) if len(sweeps) > 1 else _sweep(sweeps[0])
    except StorageError as error:
        room = " `treesweep prune` may make room." if "disk is full" in str(error) else ""
        raise StorageError(f"{error}.{room} Finished epochs are stored, and the same command resumes") from None


def _count_trials(progress: Mapping[Trial, int]) -> str:
    pending = to_run(progress)
    epochs = sum(trial.epochs - finished for trial, finished in pending.items())
    done = sum(finished == trial.epochs for trial, finished in progress.items())
    return f"{len(progress)} trials: {done} done, {len(pending)} to run ({epochs:,} epochs)."


def _describe_work(sweep: Sweep, progress: Mapping[Trial, int]) -> str:
    spec = sweep.spec
    if not spec.is_search:
        return f"{sweep.describe_data()}\n{_count_trials(progress)}"
    rungs = ", then ".join(f"{left} to epoch {end}" for left, end in rungs_of(spec.configurations, spec.settings))
    epochs = most_epochs(spec.configurations, spec.settings)
    return f"{sweep.describe_data()}\nA search of at most {epochs:,} epochs. Configurations: {rungs}."


def _dry_run(sweep: Sweep) -> int:
    from orchestrator.backends.ray.cluster import address_of
    from orchestrator.run.forecast import describe_placement
    from orchestrator.workload.disk_space import bytes_free, bytes_needed

    progress = sweep.progress()
    root = sweep.store.root
    width = max(len(trial.group) for trial in progress)
    for trial, finished in progress.items():
        state = "done" if finished == trial.epochs else "may run" if sweep.spec.is_search else "to run"
        # The id of a trial holds the hash of its word vectors.
        known_id = "(after fastText)" if trial.word_vectors and not sweep.vectors else trial.id
        print(f"{trial.group:{width}}  seed {trial.seed}  {known_id}  {finished}/{trial.epochs} epochs  {state}")
    for name, trees in sweep.imported.items():
        print(f"{name:{width}}  trees from {trees.origin}")
    print(f"\n{_describe_work(sweep, progress)}")
    if pending := to_run(progress):
        is_local = address_of(sweep.spec.settings) == "local"
        print(*describe_placement(sweep, pending, is_local=is_local), sep="\n")
    if sweep.is_streamed:
        print(f"The image features are over memory={sweep.spec.settings.memory:g} GB, and are streamed from disk.")
    free = f", of {decimal(bytes_free(root))} free" if isinstance(root, Path) else ""
    bound = "less than" if sweep.spec.is_search else "about"
    print(f"Disk needed: {bound} {decimal(bytes_needed(sweep))} in {root}{free}.")
    return 0


def _debug(sweep: Sweep) -> int:
    from orchestrator.run.debugging import debug

    try:
        debug(sweep)
    except bdb.BdbQuit:
        raise KeyboardInterrupt from None
    except Exception as error:
        show_traceback(error)
        return 1
    return 0


def _closing(sweep: Sweep, finished: "Finished") -> Iterator[str]:
    from orchestrator.backends.mlflow.views import view_link

    settings = sweep.spec.settings
    mirror = finished.mirror
    yield f"\n{RESULTS_PREFIX}{finished.folder}"
    if mirror.experiment_id is not None:
        if settings.tracking_uri is None:
            yield f"MLflow:  treesweep ui {shlex.quote(str(settings.out))}"
        else:
            served = mirror.uri.startswith("http")
            yield f"MLflow:  {view_link(mirror.uri, mirror.experiment_id) if served else redacted(mirror.uri)}"
        if models := mirror.describe_models():
            uri = shlex.quote(redacted(mirror.uri))
            yield f"Parsers: {models}, for mlflow.pyfunc.load_model with MLFLOW_TRACKING_URI={uri}"


def _show(tables: str, closing: list[str]) -> None:
    print(tables, end="", flush=True)
    say("\n".join(closing))


def _sweep(sweep: Sweep, shared: "Connection | None" = None) -> int:
    """Run one sweep. One that shares its Ray with the others of a series prints no table of its own."""
    progress = sweep.progress()
    store = sweep.store
    say(_describe_work(sweep, progress))
    if receipt := valid_receipt(sweep):
        if not shared:
            _show(receipt.tables, receipt.closing)
        return 0
    from orchestrator.run.sweep import run_sweep

    finished = run_sweep(sweep, progress, shared)
    tables = "\n".join(map(as_text, finished.tables))
    closing = list(_closing(sweep, finished))
    if not shared:
        _show(tables, closing)
    missing = [trial for trial, epochs in finished.sweep.progress().items() if epochs < trial.epochs]
    if search := finished.sweep.search:
        missing += [trial for trial in progress if trial.label in search.failed and trial not in missing]
    for trial in missing:
        folder = store.trial(trial.id)
        details = [str(file) for file in (folder.failure_file, folder.log_file) if file.exists()]
        say(f"Failed:  {trial.label}" + (f" (see {' and '.join(details)})" if details else ""))
    if missing:
        say(f"To debug it in this process, add: only={shlex.quote(missing[0].configuration.name)} --debug")
    if not missing and finished.mirror.experiment_id is not None:
        keep_receipt(sweep, Receipt(tables=tables, closing=closing, experiment_id=finished.mirror.experiment_id))
    return 1 if missing else 0


def _series(spec: SeriesSpec, sweeps: Sequence[Sweep]) -> int:
    from orchestrator.backends.ray.session import Connection
    from orchestrator.run.series import finish_series

    settings = sweeps[0].spec.settings
    statuses = []
    with Connection(settings) as connection:
        for number, sweep in enumerate(sweeps, start=1):
            say(f"\nSweep {number} of {len(sweeps)}: {sweep.spec.settings.name}")
            statuses.append(_sweep(sweep, connection))
    table = finish_series(spec, sweeps)
    store = sweeps[0].store
    closing = [f"\nIts sweeps: {' '.join(sweep.spec.settings.name for sweep in sweeps)}, in {store.sweeps}"]
    closing.append(f"{RESULTS_PREFIX}{store.sweep(spec.name)}")
    if settings.tracking_uri is None:
        closing.append(f"MLflow:  treesweep ui {shlex.quote(str(settings.out))}")
    _show(as_text(table), closing)
    return max(statuses)
