"""Do the images matter? Each control is set against the row that has the real images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.bootstrap import Difference
from orchestrator.results.differences import Comparer
from orchestrator.results.rows import Result, Row
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.spec.controls import real_of


@dataclass(frozen=True)
class Contrast:
    task: TreeTask
    images: str
    """The control's kind of image."""
    real: Row
    control: Row
    difference: Difference
    has_interval: bool
    """Whether both sides have several seeds, since one seed says nothing of the spread."""


def contrasts(results: Sequence[Result], task: TreeTask, comparer: Comparer) -> Iterator[Contrast]:
    rows = {result.configuration: result.row(task.output.name, task.whole) for result in results}
    scored = [configuration for configuration, row in rows.items() if task.f1 in row.summary]
    for control in scored:
        if real := real_of(control, scored):
            seeds = min(len(comparer.seeds(side.name)) for side in (real, control))
            difference = comparer.difference(real.name, control.name)
            yield Contrast(task, control.images, rows[real], rows[control], difference, seeds > 1)
