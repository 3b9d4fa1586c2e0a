"""A search from start to end: train rung by rung, and leave the sweep of its winner."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.console import say
from orchestrator.results.sweep import Sweep
from orchestrator.selection.halving import Candidate, SearchRecord, halve
from orchestrator.selection.ranking import standing
from orchestrator.spec.naming import dotted
from orchestrator.spec.plan import Plan
from orchestrator.spec.rungs import competes, rungs_of
from orchestrator.spec.settings import Configuration


def _candidates(sweep: Sweep, rivals: Sequence[Configuration]) -> list[Candidate]:
    values = list(map(dotted, rivals))
    keys = dict.fromkeys(key for own in values for key in own)
    differing = [key for key in keys if len({str(own[key]) for own in values if key in own}) > 1]
    return [
        Candidate(
            name=rival.name,
            settings={key: str(own.get(key, "")) for key in differing},
            full_epochs=sweep.plan[rival.name][0].epochs,
        )
        for rival, own in zip(rivals, values, strict=True)
    ]


def run_search(sweep: Sweep, train: Callable[[Sweep], None]) -> Sweep:
    """`train` trains what the store lacks of a sweep. Rows that do not compete stay beside the winner."""
    spec, settings = sweep.spec, sweep.spec.settings
    rivals = list(filter(competes, spec.configurations))
    failed: dict[str, str] = {}

    def train_rung(plan: Plan) -> None:
        trials = [trial for own in plan.values() for trial in own]
        plural = "s" if len(plan) > 1 else ""
        say(f"Search: {len(plan)} configuration{plural} to epoch {max(trial.epochs for trial in trials)}.")
        train(replace(sweep, plan=plan))
        failed.update({trial.label: trial.id for trial in trials if not sweep.is_done(trial)})

    ranked = halve(
        _candidates(sweep, rivals),
        sweep.plan,
        rungs_of(rivals, settings),
        train=train_rung,
        rank=lambda trials: standing(trials, sweep.store, settings, sweep.corpus),
    )
    rows = tuple(own for own in spec.configurations if own.name == ranked[0].name or not competes(own))
    return replace(
        sweep,
        spec=replace(spec, configurations=rows, is_search=False),
        plan={own.name: sweep.plan[own.name] for own in rows},
        search=SearchRecord(candidates=ranked, failed=failed),
    )
