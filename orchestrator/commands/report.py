"""`treesweep report`: make a sweep's tables, figures and report again, from the store alone."""

from argparse import Namespace

from orchestrator.console import say
from orchestrator.results.assessors import assessor_for
from orchestrator.results.formats import as_text
from orchestrator.results.snapshot import load_snapshot
from orchestrator.store.claims import Claims
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    sweep = load_snapshot(location_of(arguments.sweep))
    assessor = assessor_for(sweep)
    outcomes = [assessor.conclude(trials) for trials in sweep.plan.values()]
    with Claims(sweep.store) as claims, claims.holding(f"sweeps/{sweep.spec.settings.name}"):
        tables, folder = assessor.write(outcomes)
    print("\n".join(map(as_text, tables)), end="", flush=True)
    say(f"\nReport: {folder / 'report.html'}")
    return 1 if any(outcome.missing for outcome in outcomes) else 0
