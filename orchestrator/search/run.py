"""A search from start to end: train rung by rung, and leave the workload of its winner."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.console import say
from orchestrator.plan import Plan
from orchestrator.search.halving import Candidate, SearchRecord, halve
from orchestrator.search.ranking import standing
from orchestrator.search.rungs import competes, rungs_of
from orchestrator.spec.naming import dotted
from orchestrator.spec.settings import Configuration
from orchestrator.workload import Workload


def _candidates(workload: Workload, rivals: Sequence[Configuration]) -> list[Candidate]:
    values = list(map(dotted, rivals))
    keys = dict.fromkeys(key for own in values for key in own)
    differing = [key for key in keys if len({str(own[key]) for own in values if key in own}) > 1]
    return [
        Candidate(
            name=rival.name,
            settings={key: str(own.get(key, "")) for key in differing},
            full_epochs=workload.plan[rival.name][0].epochs,
        )
        for rival, own in zip(rivals, values, strict=True)
    ]


def run_search(workload: Workload, train: Callable[[Workload], None]) -> Workload:
    """`train` trains what the store lacks of a workload. Rows that do not compete stay beside the winner."""
    spec, settings = workload.spec, workload.spec.settings
    rivals = list(filter(competes, spec.configurations))
    failed: dict[str, str] = {}

    def train_rung(plan: Plan) -> None:
        trials = [trial for own in plan.values() for trial in own]
        plural = "s" if len(plan) > 1 else ""
        say(f"Search: {len(plan)} configuration{plural} to epoch {max(trial.epochs for trial in trials)}.")
        train(replace(workload, plan=plan))
        failed.update({trial.label: trial.id for trial in trials if not workload.is_done(trial)})

    ranked = halve(
        _candidates(workload, rivals),
        workload.plan,
        rungs_of(rivals, settings),
        train=train_rung,
        judge=lambda trials: standing(trials, workload.store, settings, workload.source.corpus),
    )
    rows = tuple(own for own in spec.configurations if own.name == ranked[0].name or not competes(own))
    return replace(
        workload,
        spec=replace(spec, configurations=rows, is_search=False),
        plan={own.name: workload.plan[own.name] for own in rows},
        search=SearchRecord(candidates=ranked, failed=failed),
    )
