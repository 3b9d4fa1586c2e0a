"""The state of a store's sweeps, from its files alone."""

import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from orchestrator.store.claims import Heartbeat, read_heartbeats
from orchestrator.store.layout import Store
from orchestrator.store.locations import choose_sweeps
from orchestrator.store.trial_lists import ListedTrial, TrialList, read_trial_lists

TrialState = Literal["done", "running", "failed", "waiting"]
SweepState = Literal["running", "finished", "stopped", "dead"]


@dataclass(frozen=True)
class TrialStatus:
    label: str
    trial: str
    state: TrialState
    finished_epochs: int
    epochs: int
    cause: str | None


@dataclass(frozen=True)
class SweepStatus:
    name: str
    state: SweepState
    """`stopped` was interrupted or met an error; `dead` was killed, or lost its machine."""
    process: str | None
    seconds_left: float | None
    """At the pace of the running sweep."""
    training_seconds_left: float | None
    """On one worker, at the pace of the stored epochs."""
    counts: dict[TrialState, int]
    trials: list[TrialStatus]


def _of_trial(store: Store, entry: ListedTrial, training: set[str]) -> TrialStatus:
    folder = store.trial(entry.trial)
    finished, cause = min(folder.finished_epochs(), entry.epochs), None
    state: TrialState = "done"
    if entry.trial in training and finished < entry.epochs:
        state = "running"
    elif finished < entry.epochs:
        state = "waiting" if (cause := folder.failure()) is None else "failed"
    return TrialStatus(entry.label, entry.trial, state, finished, entry.epochs, cause)


def _training_left(store: Store, trials: list[TrialStatus]) -> float | None:
    """A configuration with no epoch yet is taken to be as quick as the others' mean."""

    def group(trial: TrialStatus) -> str:
        return trial.label.rpartition(" seed ")[0]

    if not (unfinished := [trial for trial in trials if trial.state != "done"]):
        return 0.0
    examples = {group(trial): trial for trial in trials if trial.finished_epochs}
    metrics = {name: store.trial(trial.trial).metrics(trial.finished_epochs) for name, trial in examples.items()}
    if not (paces := {name: own["epoch_seconds"] for name, own in metrics.items() if "epoch_seconds" in own}):
        return None
    usual = statistics.fmean(paces.values())
    return sum((trial.epochs - trial.finished_epochs) * paces.get(group(trial), usual) for trial in unfinished)


def _of_sweep(store: Store, name: str, roster: TrialList, notices: list[tuple[Heartbeat, bool]]) -> SweepStatus:
    training = {trial for notice, alive in notices if alive for trial in notice.activity.training}
    trials = [_of_trial(store, entry, training) for entry in roster.entries]
    own = sorted((pair for pair in notices if pair[0].sweep == name), key=lambda pair: not pair[1])
    notice, alive = own[0] if own else (None, False)
    state: SweepState = (
        "running" if alive else "finished" if roster.results_written else "dead" if notice else "stopped"
    )
    counts = Counter(trial.state for trial in trials)
    return SweepStatus(
        name,
        state,
        f"process {notice.pid} on {notice.host}" if notice and state != "finished" else None,
        notice.activity.seconds_left if notice and alive else None,
        _training_left(store, trials),
        {kind: counts[kind] for kind in ("done", "running", "failed", "waiting")},
        trials,
    )


def sweep_statuses(store: Store, only: str | None = None) -> list[SweepStatus]:
    rosters = read_trial_lists(store)
    notices = [(notice, alive) for _, notice, alive in read_heartbeats(store)]
    return [_of_sweep(store, name, rosters[name], notices) for name in choose_sweeps(list(rosters), only)]
