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


def _removable(unused: UnusedFiles, *, states: bool) -> dict[str, int]:
    return unused.parsers | unused.drafts | (unused.states if states else {})


def _confirmed() -> bool:
    if not sys.stdin or not sys.stdin.isatty():
        return False
    print("Remove them? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def run(arguments: Namespace) -> int:
    store, name = open_store(arguments.out)
    if name:
        raise InputError(f"sweeps share their trials, so a store is pruned as a whole: name {store.root}")
    unused = find_unused(store)
    print(f"Weights that no selection or stage uses: {_amount(unused.parsers)}.")
    if unused.drafts:
        print(f"Unfinished files of killed processes: {_amount(unused.drafts)}.")
    if unused.states:
        note = "More epochs will train from the start" if arguments.states else "They stay, unless you add --states"
        print(f"Optimiser states, which more epochs go on from: {_amount(unused.states)}. {note}.")
    if unused.undecided:
        print(f"Trials that are yet to be selected among keep all their weights: {', '.join(unused.undecided)}.")
    removable = _removable(unused, states=arguments.states)
    if not removable or arguments.dry_run:
        return 0
    print("Trees and metrics stay. If a later selection needs removed weights, its sweep trains them again.")
    sys.stdout.flush()
    if not arguments.yes:
        if not _confirmed():
            say("Nothing was removed. --yes removes them without asking.")
            return 0
        # A sweep may have started during the question.
        still_unused = _removable(find_unused(store), states=arguments.states)
        removable = {name: size for name, size in removable.items() if name in still_unused}
    for name in removable:
        (store.root / name).unlink(missing_ok=True)
    print(f"Removed {_amount(removable)}.")
    return 0
