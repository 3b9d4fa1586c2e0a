"""The state of a store's sweeps, from its files alone."""

import statistics
from dataclasses import dataclass
from typing import Literal, get_args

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
    """The sweep's state. `stopped` was interrupted or met an error; `dead` was killed, or lost its machine."""
    process: str | None
    seconds_left: float | None
    """The time left, at the pace of the running sweep."""
    training_seconds_left: float | None
    """The training time left on one worker, at the pace of the stored epochs."""
    counts: dict[TrialState, int]
    trials: list[TrialStatus]


def _trial_status(store: Store, listed: ListedTrial, training: set[str]) -> TrialStatus:
    folder = store.trial(listed.trial)
    finished = min(folder.finished_epochs(), listed.epochs)
    cause = None
    state: TrialState = "done"
    if listed.trial in training and finished < listed.epochs:
        state = "running"
    elif finished < listed.epochs:
        cause = folder.failure()
        state = "waiting" if cause is None else "failed"
    return TrialStatus(listed.label, listed.trial, state, finished, listed.epochs, cause)


def _training_left(store: Store, trials: list[TrialStatus]) -> float | None:
    """Estimate the training seconds left. A configuration with no epoch yet gets the others' mean pace."""

    def group(trial: TrialStatus) -> str:
        return trial.label.rpartition(" seed ")[0]

    unfinished = [trial for trial in trials if trial.state != "done"]
    if not unfinished:
        return 0.0
    examples = {group(trial): trial for trial in trials if trial.finished_epochs}
    metrics = {name: store.trial(trial.trial).metrics(trial.finished_epochs) for name, trial in examples.items()}
    paces = {name: last["epoch_seconds"] for name, last in metrics.items() if "epoch_seconds" in last}
    if not paces:
        return None
    usual = statistics.fmean(paces.values())
    return sum((trial.epochs - trial.finished_epochs) * paces.get(group(trial), usual) for trial in unfinished)


def _sweep_status(store: Store, name: str, listing: TrialList, beats: list[tuple[Heartbeat, bool]]) -> SweepStatus:
    training = {trial for beat, alive in beats if alive for trial in beat.activity.training}
    trials = [_trial_status(store, listed, training) for listed in listing.entries]
    of_sweep = sorted((pair for pair in beats if pair[0].sweep == name), key=lambda pair: not pair[1])
    beat, alive = of_sweep[0] if of_sweep else (None, False)
    state: SweepState = "running" if alive else "finished" if listing.results_written else "dead" if beat else "stopped"
    counts = {kind: sum(trial.state == kind for trial in trials) for kind in get_args(TrialState)}
    process = f"process {beat.pid} on {beat.host}" if beat and state != "finished" else None
    seconds_left = beat.activity.seconds_left if beat and alive else None
    return SweepStatus(name, state, process, seconds_left, _training_left(store, trials), counts, trials)


def sweep_statuses(store: Store, only: str | None = None) -> list[SweepStatus]:
    listings = read_trial_lists(store)
    beats = [(beat, alive) for _, beat, alive in read_heartbeats(store)]
    return [_sweep_status(store, name, listings[name], beats) for name in choose_sweeps(list(listings), only)]
