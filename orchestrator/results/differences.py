"""Differences in F1, with their intervals: between any two rows, and between real images and their controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from data_pipelines.brackets import Brackets
from orchestrator.evaluation.bootstrap import Difference, Resampled, Resampler, Tally, best_marks, difference
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.extra_trees import ExtraTrees, SelectedEpochs
from orchestrator.results.rows import Result, Row
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.spec.controls import real_of
from orchestrator.spec.settings import Configuration

_LENGTH_BANDS = 4


@dataclass(frozen=True)
class Breakdown:
    kind: str
    """How the sentences or spans were chosen: `all`, `label` or `length`."""
    part: str
    sentences: int
    first: float
    second: float
    difference: Difference


class Comparer:
    """Compares the rows that have test trees for one task, by a bootstrap over seeds and sentences."""

    def __init__(self, task: TreeTask, scorer: Scorer, selected: SelectedEpochs, extras: Sequence[ExtraTrees]) -> None:
        self._task = task
        self._scorer = scorer
        self._rows: dict[str, Configuration] = {row.name: row for row in selected}
        self._selected = selected
        self._extras = {extra.name: extra for extra in extras}
        self.others: dict[str, Mapping[int, Brackets]] = {}
        """Parses from outside the sweep, by name and then by seed."""
        self._whole: dict[str, tuple[list[int], Resampled]] = {}

    @cached_property
    def _resample(self) -> Resampler:
        return Resampler(self._scorer.sentences)

    def parses(self, name: str) -> Mapping[int, Brackets]:
        if name in self.others:
            return self.others[name]
        if name in self._extras:
            return dict(enumerate(self._extras[name].parses["test"], start=1))
        return self._task.read(self._selected[self._rows[name]], "test")

    def _tally(self, parses: Mapping[int, Brackets], label: str | None = None) -> Tally:
        return Tally(*map(np.array, zip(*(self._scorer.counts(seed, label) for seed in parses.values()), strict=True)))

    def _of_all(self, name: str) -> tuple[list[int], Resampled]:
        if name not in self._whole:
            parses = self.parses(name)
            self._whole[name] = list(parses), self._resample(self._tally(parses))
        return self._whole[name]

    def seeds(self, name: str) -> list[int]:
        return self._of_all(name)[0]

    def are_paired(self, first: str, second: str) -> bool:
        """Whether each seed starts from the same weights in both rows, as it does with the same model settings."""
        if first not in self._rows or second not in self._rows:
            return False
        one, other = (self._rows[name].model.as_trained() for name in (first, second))
        return one == other and self.seeds(first) == self.seeds(second)

    def difference(self, first: str, second: str) -> Difference:
        return difference(self._of_all(first)[1], self._of_all(second)[1], paired=self.are_paired(first, second))

    def best_marks(self, names: Sequence[str]) -> dict[str, int]:
        return best_marks({name: self._of_all(name)[1] for name in names}, self.difference)

    def _bands(self) -> Iterator[tuple[str, np.ndarray]]:
        lengths = self._scorer.lengths
        tops = np.unique(np.quantile(lengths, np.linspace(0, 1, _LENGTH_BANDS + 1)[1:], method="lower")).tolist()
        for under, top in pairwise([-1, *tops]):
            keep = (under < lengths) & (lengths <= top)
            least = lengths[keep].min()
            yield (f"{least} to {top}" if least < top else str(top)), keep

    def breakdowns(self, first: str, second: str) -> Iterator[Breakdown]:
        """Compare F1 over all sentences, recall by label, and F1 by length, in bands of about equal size."""
        parses = [self.parses(first), self.parses(second)]
        paired = self.are_paired(first, second)

        def breakdown(kind: str, part: str, sentences: int, tallies: Sequence[Tally]) -> Breakdown:
            one, other = map(self._resample, tallies)
            means = float(one.observed.mean()), float(other.observed.mean())
            return Breakdown(kind, part, sentences, *means, difference(one, other, paired=paired))

        whole = [self._tally(side) for side in parses]
        yield breakdown("all", "all", self._scorer.sentences, whole)
        for label in self._scorer.labels:
            tallies = [self._tally(side, label) for side in parses]
            yield breakdown("label", label, int(np.count_nonzero(tallies[0].total[0])), tallies)
        for band, keep in self._bands():
            yield breakdown("length", band, int(keep.sum()), [tally.of_sentences(keep) for tally in whole])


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
