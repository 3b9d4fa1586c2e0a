"""A sweep from start to end: train what the store lacks, then select, score and report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

from data_pipelines.storage.remote import Location
from orchestrator.backends.ray.session import Connection, Session
from orchestrator.console import say
from orchestrator.results.rows import Result
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.run.progress import Progress
from orchestrator.run.reporter import Reporter
from orchestrator.run.search import run_search
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Claims
from orchestrator.store.pruning import prune_trials
from orchestrator.store.trial_lists import TrialList
from orchestrator.workload.workload import to_run

if TYPE_CHECKING:
    from orchestrator.backends.mlflow.mirror import Mirror


@dataclass(frozen=True)
class Finished:
    results: Sequence[Result]
    tables: Sequence[Table]
    folder: Location
    mirror: "Mirror"
    sweep: Sweep
    """The sweep that was reported: after a search, that of its winner."""


class _Watcher(Progress):
    """Shows progress, and reports each configuration as its last trial ends."""

    def __init__(self, sweep: Sweep, pending: Mapping[Trial, int], reporter: Reporter, *, total: int) -> None:
        super().__init__(pending, total=total)
        running = {trial.id for trial in pending}
        self._awaited = {name: {trial.id for trial in row} & running for name, row in sweep.plan.items()}
        self._reporter = reporter
        self._rows = set().union(*self._awaited.values())

    def __enter__(self) -> Self:
        self._reporter.training_begins()
        return super().__enter__()

    def stepped(self, trial: Trial, loss: float) -> None:
        self._reporter.curves.stepped(trial, loss)

    def failed(self, trial: Trial, cause: str) -> None:
        super().failed(trial, cause)
        self._reporter.curves.failed(trial)

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None:
        super().finished_epoch(trial, epoch, metrics)
        self._reporter.curves.finished_epoch(trial, epoch, metrics)
        if epoch == trial.epochs and trial.id not in self._rows:
            self._reporter.stage_ended(trial)
        for name, awaited in self._awaited.items() if epoch == trial.epochs else ():
            if trial.id in awaited:
                awaited.remove(trial.id)
                if not awaited:
                    self._reporter.completed(name)


def _pruned(sweep: Sweep, checkpoints: Iterable[tuple[Trial, int]]) -> list[Trial]:
    """Find, and announce, the trials whose pruned weights are now needed."""
    store = sweep.store
    lost = [trial for trial, epoch in checkpoints if not store.trial(trial.id).parser_file(epoch).exists()]
    for trial in lost:
        say(f"{trial.label} is trained again: the weights that are now needed were pruned.")
    return lost


def _pruned_stages(sweep: Sweep, trials: Iterable[Trial]) -> list[Trial]:
    stages = dict.fromkeys(stage for trial in trials for stage in trial.stages)
    lost = _pruned(sweep, [(stage, stage.epochs) for stage in stages if sweep.finished_epochs(stage) == stage.epochs])
    return [*lost, *(_pruned_stages(sweep, lost) if lost else ())]


def _train(
    session: Session,
    sweep: Sweep,
    watcher: Callable[..., Progress],
    wanted: Mapping[Trial, int],
    afresh: Sequence[Trial] = (),
) -> None:
    afresh = [*afresh, *_pruned_stages(sweep, [*to_run(wanted), *afresh])]
    if pending := to_run({**wanted, **dict.fromkeys(afresh, 0)}):
        session.train(pending, afresh, watcher(pending))


def _trial_list(sweep: Sweep, progress: Mapping[Trial, int]) -> TrialList:
    return TrialList.of(progress, (trial for trials in sweep.plan.values() for trial in trials))


def _search(session: Session, sweep: Sweep) -> Sweep:
    def train(rung: Sweep) -> None:
        progress = rung.progress()
        _trial_list(rung, progress).write(rung.store, rung.spec.settings.name, {})
        _train(session, rung, partial(Progress, total=len(progress)), progress)

    return run_search(sweep, train)


def run_sweep(sweep: Sweep, progress: Mapping[Trial, int], shared: Connection | None = None) -> Finished:
    """Train what the store lacks and write the results. `progress` is what `sweep.progress()` gave.

    A `shared` Ray stays up for the next sweep of a series.
    """
    with Claims(sweep.store, sweep.spec.settings.name) as claims, Connection(sweep.spec.settings) as own:
        session = Session(sweep, claims, shared or own)
        planned = {trial.id for trial in progress}
        if sweep.spec.is_search:
            if sweep.spec.settings.tracking_uri:
                from orchestrator.backends.mlflow.mirror import Mirror

                Mirror(sweep, claims)  # a wrong one is refused before training
            sweep = _search(session, sweep)
            progress = sweep.progress()
        with Reporter(sweep, claims, _trial_list(sweep, progress)) as reporter:
            watcher = partial(_Watcher, sweep, reporter=reporter, total=len(progress))
            train = partial(_train, session, sweep, watcher)
            train(progress)
            # Each is trained again only once, so one that fails is reported when its weights are read.
            retrained: set[Trial] = set()
            results = reporter.results()
            while lost := _pruned(sweep, _selected(results, without=retrained)):
                retrained.update(lost)
                ids = {trial.id for trial in lost}
                reporter.forget(name for name, row in sweep.plan.items() if ids.intersection(t.id for t in row))
                train({}, lost)
                results = reporter.results()
            written = reporter.write(results)
            own.close()  # meanwhile
            tables, folder = written.result()
        if sweep.spec.settings.prune:  # the losers of a search, and the stages that were done before
            prune_trials(sweep.store, sweep.spec.settings.name, planned)
    return Finished(results, tables, folder, reporter.mirror, sweep)


def _selected(results: Sequence[Result], *, without: set[Trial]) -> list[tuple[Trial, int]]:
    return [(seed.trial, seed.epoch) for result in results for seed in result.finished if seed.trial not in without]
