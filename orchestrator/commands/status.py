"""`treesweep status`: how far each sweep of a store has come."""

import json
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict

from orchestrator.console import clock, say
from orchestrator.store.locations import open_store
from orchestrator.store.status import SweepStatus, sweep_statuses

_TRIALS_LISTED = 20


def _lines(sweep: SweepStatus) -> Iterator[str]:
    yield f"{sweep.name}: {sweep.state}" + (f" ({sweep.process})" if sweep.process else "")
    counts = ", ".join(f"{count} {state}" for state, count in sweep.counts.items() if count or state == "done")
    finished, wanted = (sum(getattr(trial, key) for trial in sweep.trials) for key in ("finished_epochs", "epochs"))
    yield f"  {len(sweep.trials)} trials: {counts} ({finished:,} of {wanted:,} epochs)"
    if sweep.seconds_left is not None:
        yield f"  about {clock(sweep.seconds_left)} left"
    elif sweep.training_seconds_left:
        yield f"  about {clock(sweep.training_seconds_left)} of training left, for one worker"
    for state in ("running", "failed"):
        trials = [trial for trial in sweep.trials if trial.state == state]
        for trial in trials[:_TRIALS_LISTED]:
            cause = f": {trial.cause}" if trial.cause else ""
            yield f"  {state}: {trial.label}, {trial.finished_epochs}/{trial.epochs} epochs{cause}"
        if len(trials) > _TRIALS_LISTED:
            yield f"  and {len(trials) - _TRIALS_LISTED} more {state}; --json lists all"
    if sweep.state in ("stopped", "dead"):
        yield "  Its command resumes it."


def run(arguments: Namespace) -> int:
    store, name = open_store(arguments.out)
    sweeps = sweep_statuses(store, name)
    if arguments.json:
        print(json.dumps([asdict(sweep) for sweep in sweeps], indent=2))
    elif sweeps:
        print("\n\n".join("\n".join(_lines(sweep)) for sweep in sweeps))
    else:
        say(f"No sweep has reached its trials in {store.root}.")
    return 0
