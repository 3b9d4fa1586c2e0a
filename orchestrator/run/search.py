"""A search from start to end: train rung by rung, and leave the sweep of its winner."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.console import say
from orchestrator.results.sweep import Sweep
from orchestrator.selection.halving import Candidate, SearchRecord, halve, standing
from orchestrator.spec.naming import dotted
from orchestrator.spec.plan import Plan
from orchestrator.spec.rungs import competes, rungs_of
from orchestrator.spec.settings import Configuration


def _candidates(sweep: Sweep, configs: Sequence[Configuration]) -> list[Candidate]:
    values = list(map(dotted, configs))
    keys = dict.fromkeys(key for flat in values for key in flat)
    differing = [key for key in keys if len({str(flat[key]) for flat in values if key in flat}) > 1]
    settings = [{key: str(flat.get(key, "")) for key in differing} for flat in values]
    return [
        Candidate(name=config.name, settings=differences, full_epochs=sweep.plan[config.name][0].epochs)
        for config, differences in zip(configs, settings, strict=True)
    ]


def run_search(sweep: Sweep, train: Callable[[Sweep], None]) -> Sweep:
    """Return the winner's sweep, with the rows that do not compete. `train` trains what the store lacks."""
    spec = sweep.spec
    settings = sweep.spec.settings
    configs = list(filter(competes, spec.configurations))
    failed: dict[str, str] = {}

    def train_rung(plan: Plan) -> None:
        trials = [trial for row in plan.values() for trial in row]
        plural = "s" if len(plan) > 1 else ""
        say(f"Search: {len(plan)} configuration{plural} to epoch {max(trial.epochs for trial in trials)}.")
        train(replace(sweep, plan=plan))
        failed.update({trial.label: trial.id for trial in trials if not sweep.is_done(trial)})

    candidates = _candidates(sweep, configs)
    rungs = rungs_of(configs, settings)
    ranked = halve(candidates, sweep.plan, rungs, train=train_rung, rank=lambda trials: standing(sweep, trials))
    rows = tuple(row for row in spec.configurations if row.name == ranked[0].name or not competes(row))
    plan = {row.name: sweep.plan[row.name] for row in rows}
    record = SearchRecord(candidates=ranked, failed=failed)
    return replace(sweep, spec=replace(spec, configurations=rows, is_search=False), plan=plan, search=record)
