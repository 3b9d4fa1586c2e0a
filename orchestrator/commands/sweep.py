"""`treesweep sweep`: train what the store lacks, then select, score and report."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import replace

from rich.filesize import decimal

from data_pipelines.errors import InputError
from orchestrator.console import say, warn
from orchestrator.plan import Trial
from orchestrator.progress import Progress
from orchestrator.results.formats import as_text
from orchestrator.results.outcome import Outcome
from orchestrator.results.record import read_record
from orchestrator.spec.load import load_spec
from orchestrator.workload import Workload, load_workload


def run(arguments: Namespace) -> int:
    workload = load_workload(load_spec(arguments.settings), dry_run=arguments.dry_run)
    return _dry_run(workload) if arguments.dry_run else _sweep(workload)


def _count_trials(workload: Workload) -> str:
    trials = workload.trials()
    pending = workload.pending()
    epochs = sum(trial.epochs - finished for trial, finished in pending.items())
    done = sum(map(workload.is_done, trials))
    return f"{len(trials)} trials: {done} done, {len(pending)} to run ({epochs:,} epochs)."


def _dry_run(workload: Workload) -> int:
    from orchestrator.disk import bytes_free, bytes_needed

    trials = workload.trials()
    width = max(len(trial.group) for trial in trials)
    for trial in trials:
        state = "done" if workload.is_done(trial) else "to run"
        # The id of a trial holds the hash of its word vectors.
        known_id = "(after fastText)" if trial.word_vectors and not workload.vectors else trial.id
        epochs = f"{workload.finished_epochs(trial)}/{trial.epochs} epochs"
        print(f"{trial.group:{width}}  seed {trial.seed}  {known_id}  {epochs}  {state}")
    print(f"\n{workload.describe_data()}\n{_count_trials(workload)}")
    root = workload.store.root
    print(f"Disk needed: about {decimal(bytes_needed(workload))} in {root}, of {decimal(bytes_free(root))} free.")
    return 0


class _Watcher(Progress):
    """Shows progress, and reports each configuration as its last trial ends."""

    def __init__(self, workload: Workload, pending: Mapping[Trial, int], on_complete: Callable[[str], object]) -> None:
        super().__init__(pending, total=len(workload.trials()))
        running = {trial.id for trial in pending}
        self._awaited = {name: {trial.id for trial in own} & running for name, own in workload.plan.items()}
        self._on_complete = on_complete

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None:
        super().finished_epoch(trial, epoch, metrics)
        for name, awaited in self._awaited.items() if epoch == trial.epochs else ():
            if trial.id in awaited:
                awaited.remove(trial.id)
                if not awaited:
                    # A damaged file must not stop the other trials. It is met again, and reported, at the end.
                    with suppress(InputError):
                        self._on_complete(name)


def _train(workload: Workload, on_complete: Callable[[str], object]) -> None:
    from orchestrator.backends.cluster import connect, trial_resources
    from orchestrator.disk import bytes_free, bytes_needed

    settings, store, corpus = workload.spec.settings, workload.store, workload.source.corpus
    if (needed := bytes_needed(workload)) > (free := bytes_free(store.root)):
        warn(f"the sweep needs about {decimal(needed)} in {store.root}, and only {decimal(free)} is free")
    shards = workload.shards()
    say("Starting Ray..." if settings.address is None else f"Connecting to Ray at {settings.address}...")
    # Ray prints news of a dead worker on standard output, which is for results.
    with redirect_stdout(sys.stderr), connect(settings) as scratch:
        from orchestrator.backends.ray_data import read_splits, stream_pixels
        from orchestrator.backends.tune import run_trials
        from orchestrator.training import TrainingData

        resources = trial_resources(settings, part_side=max(workload.part_sides(), default=0))
        pixels = {side: shards.pixels(side) for side in workload.part_sides()}
        for own in pixels.values():
            if not own.is_whole(corpus.count_parts()):
                say(f"Decoding {corpus.count_parts():,} part images at {own.side} x {own.side}, once...")
                stream_pixels(shards, own)
        splits = {name: replace(split, texts=workload.texts.get(name)) for name, split in read_splits(shards).items()}
        data = TrainingData(splits, workload.inputs, pixels)
        pending = workload.pending()
        with _Watcher(workload, pending, on_complete) as watcher:
            run_trials(list(pending), store=store, data=data, resources=resources, scratch=scratch, listener=watcher)


def _sweep(workload: Workload) -> int:
    say(f"{workload.describe_data()}\n{_count_trials(workload)}")
    from orchestrator.backends.mlflow_location import redacted
    from orchestrator.backends.mlflow_mirror import Mirror
    from orchestrator.backends.mlflow_views import view_link
    from orchestrator.results.assessors import assessor_for

    settings, store = workload.spec.settings, workload.store
    mirror = Mirror(workload)
    assessor = assessor_for(workload)
    concluded: dict[str, Outcome] = {}

    def outcome_of(name: str) -> Outcome:
        if name not in concluded:
            concluded[name] = assessor.conclude(workload.plan[name])
            mirror.log(concluded[name])
        return concluded[name]

    if workload.pending():
        _train(workload, on_complete=outcome_of)
    outcomes = [outcome_of(name) for name in workload.plan]
    tables, folder = assessor.write(outcomes)
    mirror.log_figures([folder / name for name in read_record(folder).files if name.startswith("figures/")])
    print("\n".join(map(as_text, tables)), end="", flush=True)

    say(f"\nResults: {folder}")
    if mirror.experiment_id is not None:
        if settings.tracking_uri is None:
            say(f"MLflow:  treesweep ui {shlex.quote(str(settings.out))}")
        else:
            served = mirror.uri.startswith("http")
            say(f"MLflow:  {view_link(mirror.uri, mirror.experiment_id) if served else redacted(mirror.uri)}")
    missing = [trial for trial in workload.trials() if not workload.is_done(trial)]
    for trial in missing:
        details = store.trial(trial.id).failure_file
        say(f"Failed:  {trial.label}" + (f" (see {details})" if details.exists() else ""))
    return 1 if missing else 0
