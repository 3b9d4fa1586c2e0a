"""`treesweep prune`: remove the weights that no selection uses."""

import sys
from argparse import Namespace
from collections.abc import Mapping

from rich.filesize import decimal

from data_pipelines.errors import InputError
from orchestrator.console import say
from orchestrator.store.locations import open_store
from orchestrator.store.pruning import UnusedFiles, find_unused


def _amount(files: Mapping[str, int]) -> str:
    return f"{decimal(sum(files.values()))} in {len(files):,} files"


def _doomed(surplus: UnusedFiles, *, states: bool) -> dict[str, int]:
    return surplus.parsers | surplus.drafts | (surplus.states if states else {})


def _confirmed() -> bool:
    if not sys.stdin or not sys.stdin.isatty():
        return False
    print("Remove them? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def run(arguments: Namespace) -> int:
    store, name = open_store(arguments.out)
    if name:
        raise InputError(f"sweeps share their trials, so a store is pruned as a whole: name {store.root}")
    surplus = find_unused(store)
    print(f"Weights that no selection or stage uses: {_amount(surplus.parsers)}.")
    if surplus.drafts:
        print(f"Unfinished files of killed processes: {_amount(surplus.drafts)}.")
    if surplus.states:
        fate = "More epochs will train from the start" if arguments.states else "They stay, unless you add --states"
        print(f"Optimiser states, which more epochs go on from: {_amount(surplus.states)}. {fate}.")
    if surplus.undecided:
        print(f"Trials that are yet to be selected among keep all their weights: {', '.join(surplus.undecided)}.")
    if not (doomed := _doomed(surplus, states=arguments.states)) or arguments.dry_run:
        return 0
    print(
        "Trees and metrics stay. If a later selection needs removed weights, its sweep trains them again.", flush=True
    )
    if not arguments.yes:
        if not _confirmed():
            say("Nothing was removed. --yes removes them without asking.")
            return 0
        # A sweep may have started during the question.
        still = _doomed(find_unused(store), states=arguments.states)
        doomed = {name: size for name, size in doomed.items() if name in still}
    for name in doomed:
        (store.root / name).unlink(missing_ok=True)
    print(f"Removed {_amount(doomed)}.")
    return 0
