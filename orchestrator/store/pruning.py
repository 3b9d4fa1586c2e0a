"""Which of a store's weights nothing uses."""

import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.files import files_in
from data_pipelines.storage.remote import FileFacts
from orchestrator.store.claims import read_heartbeats
from orchestrator.store.layout import Store
from orchestrator.store.locations import sweeps_with_results
from orchestrator.store.sweep_record import read_record
from orchestrator.store.tensor_files import check_tensors
from orchestrator.store.trial_lists import read_trial_lists

_WEIGHTS = re.compile(r"trials/(?P<trial>[0-9a-f]{16})/(parser-(?P<epoch>\d+)|state)\.safetensors")
_DRAFT = re.compile(r"(.*/)?\.[^/]+\.[0-9a-f]{32}\.partial")
_DESCRIPTION = re.compile(r"trials/(?P<trial>[0-9a-f]{16})/trial\.json")
# A younger draft may still be being written.
_SECONDS_BEFORE_A_DRAFT_IS_DEAD = 3600


@dataclass
class UnusedFiles:
    """The sizes in bytes of the files that nothing uses, by their path within the store."""

    parsers: dict[str, int] = field(default_factory=dict)
    states: dict[str, int] = field(default_factory=dict)
    drafts: dict[str, int] = field(default_factory=dict)
    """Partial files left by writers that were killed."""
    undecided: list[str] = field(default_factory=list)
    """The sweeps that have still to select among some trials, whose weights all stay."""


def _are_own(store: Store, weights: re.Match[str], files: Mapping[str, FileFacts]) -> bool:
    """Whether a file of weights is as its trial wrote it. One last written before its epoch ended is not read."""
    folder = store.trial(weights["trial"])
    epoch_file = folder.epoch_file(int(weights["epoch"] or folder.finished_epochs()))
    ended = files.get(f"trials/{weights['trial']}/{epoch_file.name}")
    if ended and files[weights[0]].modified <= ended.modified:
        return True
    try:
        # A trial whose epochs have no checksums has none for its weights either, so their form must do.
        return check_tensors(store.root / weights[0]) or not check_tensors(epoch_file)
    except Damaged:
        return False


def find_unused(store: Store, *, ended_stages: Collection[tuple[str, str]] = ()) -> UnusedFiles:
    """`ended_stages` has the sweep and id of stages that need only their last epoch, though that sweep still runs."""
    live = [heartbeat.sweep for _, heartbeat, alive in read_heartbeats(store) if alive and heartbeat.sweep]
    twice = [name for name in live if live.count(name) > 1]
    if twice:
        raise InputError(f"two sweeps named {twice[0]} are running, and the store lists the trials of only one. Wait")
    # List the files first: what a sweep writes after this is not seen, and its trial list is there before it writes.
    files = files_in(store.root, recursive=True)
    unused = UnusedFiles()
    used = {
        (checkpoint.trial, checkpoint.epoch)
        for name in sweeps_with_results(store)
        for seeds in read_record(store.sweep(name)).selected.values()
        for checkpoint in seeds.values()
    }
    for match in filter(None, map(_DESCRIPTION.fullmatch, files)):
        description = store.trial(match["trial"]).description()
        used.update(map(tuple, description.get("start", ())))
        for voters in description.get("teachers", ()):  # a file of trees is its fingerprint, and has no weights
            used.update((trial, epoch) for trial, epoch, _ in ([] if isinstance(voters, str) else voters))
    open_trials: set[str] = set()
    for name, trial_list in read_trial_lists(store).items():
        used.update(stage for listed in trial_list.entries for stage in listed.stages)
        used.update((listed.trial, listed.selected) for listed in trial_list.entries if listed.selected)
        undecided = {
            listed.trial
            for listed in trial_list.entries
            if (listed.selected is None if listed.is_row else not trial_list.results_written)
            and (listed.is_row or (name, listed.trial) not in ended_stages)
        }
        open_trials |= undecided
        unused.undecided += [name] if undecided else []

    for name, facts in files.items():
        if _DRAFT.fullmatch(name) and time.time() - facts.modified > _SECONDS_BEFORE_A_DRAFT_IS_DEAD:
            unused.drafts[name] = facts.size
        weights = _WEIGHTS.fullmatch(name)
        if not weights or weights["trial"] in open_trials:
            continue
        is_used = bool(weights["epoch"]) and (weights["trial"], int(weights["epoch"])) in used
        if not is_used and _are_own(store, weights, files):
            sizes = unused.parsers if weights["epoch"] else unused.states
            sizes[name] = facts.size
    return unused


def prune_trials(store: Store, sweep: str, ids: Collection[str]) -> None:
    """Remove the weights of some finished trials' epochs that no sweep has selected, and no later stage needs."""
    with suppress(InputError):  # what is in use cannot be told now, so all of it stays
        for name in find_unused(store, ended_stages={(sweep, trial) for trial in ids}).parsers:
            if name.split("/")[1] in ids:
                (store.root / name).unlink(missing_ok=True)
