"""Which of a store's weights nothing uses."""

import re
import time
from dataclasses import dataclass, field

from data_pipelines.errors import InputError
from data_pipelines.files import files_in
from orchestrator.store.claims import read_heartbeats
from orchestrator.store.layout import Store
from orchestrator.store.locations import sweeps_with_results
from orchestrator.store.sweep_record import read_record
from orchestrator.store.trial_lists import read_trial_lists

_WEIGHTS = re.compile(r"trials/(?P<trial>\w+)/(parser-(?P<epoch>\d+)|state)\.safetensors")
_DRAFT = re.compile(r"(.*/)?\.[^/]+\.[0-9a-f]{32}\.partial")
_DESCRIPTION = re.compile(r"trials/(?P<trial>\w+)/trial\.json")
# A younger draft may still be being written.
_SECONDS_BEFORE_A_DRAFT_IS_DEAD = 3600


@dataclass
class UnusedFiles:
    """Sizes in bytes, by the path within the store."""

    parsers: dict[str, int] = field(default_factory=dict)
    states: dict[str, int] = field(default_factory=dict)
    drafts: dict[str, int] = field(default_factory=dict)
    """Left by writers that were killed."""
    undecided: list[str] = field(default_factory=list)
    """The sweeps that have still to select among some trials, whose weights all stay."""


def find_unused(store: Store) -> UnusedFiles:
    live = [notice.sweep for _, notice, alive in read_heartbeats(store) if alive and notice.sweep]
    if twice := [name for name in live if live.count(name) > 1]:
        raise InputError(f"two sweeps named {twice[0]} are running, and the store lists the trials of only one. Wait")
    # The files first: whatever a sweep writes after this is not seen, and its roster is there before it writes.
    files, surplus = files_in(store.root, recursive=True), UnusedFiles()
    used = {
        (own.trial, own.epoch)
        for name in sweeps_with_results(store)
        for seeds in read_record(store.sweep(name)).selected.values()
        for own in seeds.values()
    }
    for match in filter(None, map(_DESCRIPTION.fullmatch, files)):
        used.update(map(tuple, store.trial(match["trial"]).description().get("start", ())))
    open_trials: set[str] = set()
    for name, roster in read_trial_lists(store).items():
        used.update(stage for entry in roster.entries for stage in entry.stages)
        used.update((entry.trial, entry.selected) for entry in roster.entries if entry.selected)
        own_open = {
            entry.trial
            for entry in roster.entries
            if (entry.selected is None if entry.is_row else not roster.results_written)
        }
        open_trials |= own_open
        surplus.undecided += [name] if own_open else []

    for name, facts in files.items():
        if _DRAFT.fullmatch(name) and time.time() - facts.modified > _SECONDS_BEFORE_A_DRAFT_IS_DEAD:
            surplus.drafts[name] = facts.size
        elif (weights := _WEIGHTS.fullmatch(name)) and weights["trial"] not in open_trials:
            if not weights["epoch"]:
                surplus.states[name] = facts.size
            elif (weights["trial"], int(weights["epoch"])) not in used:
                surplus.parsers[name] = facts.size
    return surplus
