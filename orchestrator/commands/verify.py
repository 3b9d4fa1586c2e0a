"""`treesweep verify`: check a whole store and, with `--repair`, set its damaged files aside."""

import shlex
from argparse import Namespace

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.files import names_in
from orchestrator.run.verifying import Inspection
from orchestrator.store.claims import read_heartbeats
from orchestrator.store.layout import Store
from orchestrator.store.locations import named_store, open_store


def _open(given: str | None) -> Store:
    try:
        return open_store(given)[0]
    except Damaged:  # its marker is what the inspection will report
        store = named_store(given)
        return store if "trials" in names_in(store.root) else Store(store.root.parent.parent)


def run(arguments: Namespace) -> int:
    store = _open(arguments.out)
    if arguments.repair and any(alive for _, _, alive in read_heartbeats(store)):
        raise InputError(f"{store.root}: another command is working in it. Repair it when that has ended")
    inspection = Inspection(store)
    inspection.run()
    for fault in inspection.faults:
        print(f"{fault.path}: missing or damaged ({fault.cause})")
    print(f"{inspection.files:,} files checked, {len(inspection.faults):,} missing or damaged.")
    if inspection.unchecked:
        print(f"{inspection.unchecked:,} of them have no checksum: only their form is checked.")
    if not inspection.faults:
        return 0
    if not arguments.repair:
        print(f"`treesweep verify {shlex.quote(str(store.root))} --repair` sets them aside, for a sweep to make again.")
        return 1
    print(f"What was left of them is in {inspection.set_aside()}. Run each sweep's command again to make them anew.")
    return 0
