"""How well a configuration's seeds agree so far. No gold is involved."""

import statistics
from collections.abc import Sequence

from pydantic import BaseModel

from orchestrator.selection.agreement import collapse, self_f1
from orchestrator.selection.checkpoints import select_checkpoints
from orchestrator.selection.outputs import PART_TREES, WORD_TREES
from orchestrator.spec.plan import Trial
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
