"""Successive halving, with a configuration's seeds as the unit.

Tune's own schedulers rank single trials as they report, and self-F1 belongs to a group of them. Waiting for a whole
rung also makes the winner the same on every machine, and lets the same command resume.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from orchestrator.plan import Plan, Trial
from orchestrator.search.ranking import Standing
from orchestrator.search.rungs import Rung


class Candidate(BaseModel):
    name: str
    settings: dict[str, str]
    """Those in which the candidates differ."""
    full_epochs: int
    standings: list[Standing] = []
    """At each rung that it reached."""


class SearchRecord(BaseModel):
    candidates: list[Candidate]
    """From the winner down."""
    failed: list[str] = []
    """The labels of the trials that did."""

    @property
    def winner(self) -> Candidate:
        return self.candidates[0]


def halve(
    candidates: Sequence[Candidate],
    plan: Plan,
    rungs: Sequence[Rung],
    *,
    train: Callable[[Plan], None],
    judge: Callable[[Sequence[Trial]], Standing],
) -> list[Candidate]:
    """With their standings, from the winner down. A tie goes to the earlier one."""
    ranked = [candidate.model_copy(update={"standings": []}) for candidate in candidates]
    for rung in rungs:
        going_on = ranked[: rung.configurations]
        shortened = {
            own.name: [replace(trial, epochs=min(trial.epochs, rung.epochs)) for trial in plan[own.name]]
            for own in going_on
        }
        train(shortened)
        for own in going_on:
            own.standings.append(judge(shortened[own.name]))
        ranked[: rung.configurations] = sorted(going_on, key=lambda own: own.standings[-1].merit, reverse=True)
    return ranked
