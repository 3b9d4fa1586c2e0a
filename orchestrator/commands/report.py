"""`treesweep report`: make a sweep's tables, figures and report again, from the store alone."""

from argparse import Namespace

from orchestrator.console import say
from orchestrator.places import location_of
from orchestrator.presence import Presence
from orchestrator.results.assessors import assessor_for
from orchestrator.results.formats import as_text
from orchestrator.snapshot import load_snapshot


def run(arguments: Namespace) -> int:
    workload = load_snapshot(location_of(arguments.sweep))
    assessor = assessor_for(workload)
    outcomes = [assessor.conclude(trials) for trials in workload.plan.values()]
    with Presence(workload.store) as presence, presence.holding(f"sweeps/{workload.spec.settings.name}"):
        tables, folder = assessor.write(outcomes)
    print("\n".join(map(as_text, tables)), end="", flush=True)
    say(f"\nReport: {folder / 'report.html'}")
    return 1 if any(outcome.missing for outcome in outcomes) else 0
