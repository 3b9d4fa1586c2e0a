"""Successive halving, with a configuration's seeds as the unit.

Tune's own schedulers rank single trials as they report, and self-F1 belongs to a group of them. Waiting for a whole
rung also makes the winner the same on every machine, and lets the same command resume.
"""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from orchestrator.selection.agreement import collapse, self_f1
from orchestrator.selection.checkpoints import select_checkpoints
from orchestrator.selection.outputs import PART_TREES, WORD_TREES
from orchestrator.spec.plan import Plan, Trial
from orchestrator.spec.rungs import Rung
from orchestrator.workload.workload import Workload


class Standing(BaseModel):
    epochs: int
    self_f1: float | None = None
    """The dev self-F1 of the selected checkpoints, or None if a seed failed."""
    collapsed: bool = False

    @property
    def is_sound(self) -> bool:
        return self.self_f1 is not None and not self.collapsed

    @property
    def merit(self) -> tuple[bool, bool, float]:
        """The key to rank by. Collapsed parsers agree best of all, so they come after the others that finished."""
        return self.self_f1 is not None, not self.collapsed, self.self_f1 or 0.0


def standing(workload: Workload, trials: Sequence[Trial]) -> Standing:
    """Measure a configuration's self-F1 on dev. Its categories and its kinds of tree count equally."""
    outputs = [PART_TREES, WORD_TREES] if workload.corpus.objects else [WORD_TREES]
    choices = select_checkpoints(workload, trials, outputs).values()
    if any(choice.missing for choice in choices):
        return Standing(epochs=trials[0].epochs)
    groups = [parses for choice in choices for parses in choice.dev_trees]
    agreements = [self_f1(parses, workload.spec.settings.scoring.convention) or 0.0 for parses in groups] or [0.0]
    return Standing(epochs=trials[0].epochs, self_f1=statistics.fmean(agreements), collapsed=any(map(collapse, groups)))


class Candidate(BaseModel):
    name: str
    settings: dict[str, str]
    """The candidate's values of the settings in which the candidates differ."""
    full_epochs: int
    standings: list[Standing] = []
    """The candidate's standing at each rung that it reached."""


class SearchRecord(BaseModel):
    candidates: list[Candidate]
    """The candidates, ranked from the winner down."""
    failed: dict[str, str] = {}
    """The ids of the trials that failed, by their labels."""

    @property
    def winner(self) -> Candidate:
        return self.candidates[0]


def _merit(candidate: Candidate) -> tuple[bool, bool, float]:
    return candidate.standings[-1].merit


def halve(
    candidates: Sequence[Candidate],
    plan: Plan,
    rungs: Sequence[Rung],
    *,
    train: Callable[[Plan], None],
    rank: Callable[[Sequence[Trial]], Standing],
) -> list[Candidate]:
    """Run successive halving, and return the candidates from the winner down. A tie goes to the earlier one."""

    def run_rung(rows: Sequence[Candidate], epochs: int) -> list[Candidate]:
        shortened = {row.name: [replace(t, epochs=min(t.epochs, epochs)) for t in plan[row.name]] for row in rows}
        train(shortened)
        for row in rows:
            row.standings.append(rank(shortened[row.name]))
        return sorted(rows, key=_merit, reverse=True)

    ranked = [candidate.model_copy(update={"standings": []}) for candidate in candidates]
    for count, epochs in rungs:
        ranked[:count] = run_rung(ranked[:count], epochs)
    # A finalist may fail or collapse late. Those of the rung before then get their turn.
    for place in range(rungs[-1].configurations, rungs[-2:][0].configurations):
        if not ranked[0].standings[-1].is_sound and ranked[place].standings[-1].is_sound:
            run_rung([ranked[place]], rungs[-1].epochs)
            ranked[: place + 1] = sorted(ranked[: place + 1], key=_merit, reverse=True)
    return ranked
