"""The comparison of two rows of a finished sweep, as figures and in words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from data_pipelines.errors import InputError, unknown
from data_pipelines.remote import Location
from orchestrator.evaluation.bootstrap import LEVEL, MOST_SEEDS, POWER, RESAMPLES, Difference
from orchestrator.results.comparison import Breakdown, Comparer
from orchestrator.results.formats import as_markdown, as_text
from orchestrator.results.guests import Choices, guests_of
from orchestrator.results.notes import scoring_note
from orchestrator.results.panels import Panel, panels_of
from orchestrator.results.snapshot import load_snapshot
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table
from orchestrator.store.sweep_record import read_record


@dataclass(frozen=True)
class Verdict:
    first: str
    second: str
    modality: str
    seeds: tuple[int, int]
    paired: bool
    breakdowns: Sequence[Breakdown]
    """The first is over all the sentences."""
    method: str

    @property
    def difference(self) -> Difference:
        return self.breakdowns[0].difference

    def as_dict(self) -> dict[str, Any]:
        def figures(own: Breakdown) -> dict[str, Any]:
            found = asdict(own.difference)
            return {
                "a": own.first,
                "b": own.second,
                "difference": found.pop("value"),
                **found,
                "sentences": own.sentences,
            }

        parts = {
            f"by_{kind}": {own.part: figures(own) for own in self.breakdowns if own.kind == kind}
            for kind in ("label", "length")
        }
        about = {"configs": [self.first, self.second], "seeds": list(self.seeds), "paired": self.paired}
        return about | figures(self.breakdowns[0]) | parts | {"modality": self.modality, "method": self.method}

    def __str__(self) -> str:
        return as_text(self.table())

    def _repr_markdown_(self) -> str:
        return as_markdown(self.table())

    def _conclusion(self) -> str:
        found = self.difference
        if lone := [name for name, seeds in zip((self.first, self.second), self.seeds, strict=True) if seeds == 1]:
            side = "above" if found.low > 0 else "below" if found.high < 0 else "not told from"
            return (
                f"These trees of A are {side} B's. The interval leaves out what other seeds of {' and '.join(lone)} "
                "would do, since there is only one parse."
            )
        if found.is_real:
            return f"{self.first if found.value > 0 else self.second} is better: the interval leaves out zero."
        return "The two cannot be told apart: the interval holds zero."

    def _advice(self) -> list[str]:
        if min(self.seeds) == 1:
            return []
        aim = f"find a true difference of this size {POWER:.0%} of the time"
        if (needed := self.difference.seeds_needed) is None:
            return [f"Not even {MOST_SEEDS:,} seeds would {aim}: it is within the noise of so few test sentences."]
        return [f"{needed} seeds on each side would {aim}."]

    def table(self) -> Table:
        units = "parts" if self.modality == "vision" else "words"

        def row(own: Breakdown) -> list[str]:
            found = own.difference
            name = {"all": "F1", "label": f"{own.part} recall", "length": f"F1, {own.part} {units}"}[own.kind]
            figures = [f"{own.first:.1f}", f"{own.second:.1f}", f"{found.value:+z.1f}"]
            p = "<0.001" if found.p < 0.001 else f"{found.p:.3f}"
            return [name, f"{own.sentences:,}", *figures, found.interval, p]

        seeds = f"{self.seeds[0]} paired seeds" if self.paired else "{} and {} seeds".format(*self.seeds)
        how = (
            f"From {RESAMPLES:,} resamples of {seeds} and of the sentences. The rows under the first are not "
            "corrected for their number."
        )
        header = ["", "sentences", "A", "B", "A - B", f"{LEVEL:.0%} interval", "p"]
        title = f"A: {self.first}, B: {self.second}" + (", on parts" if self.modality == "vision" else "")
        return Table(
            title, header, list(map(row, self.breakdowns)), [self._conclusion(), *self._advice(), self.method, how]
        )


def _selected(sweep: Sweep, folder: Location) -> Choices:
    """As the sweep recorded them."""
    groups = read_record(folder).selected
    return {
        trials[0].configuration: {
            trial: groups[trial.group][trial.seed].epoch
            for trial in trials
            if trial.seed in groups.get(trial.group, {})
        }
        for trials in sweep.plan.values()
    }


def _panel(sweep: Sweep, modality: str | None, names: Sequence[str]) -> Panel:
    """By default sentences, unless a row parses only parts."""
    panels = {panel.modality: panel for panel in panels_of(sweep)}
    outputs = [own.model.tree_outputs for own in sweep.spec.configurations if own.name.lower() in names]
    fits = [name for name in ("language", "vision") if name in panels and all(name in own for own in outputs)]
    if modality and modality not in panels:
        raise InputError(f"--modality {modality}: this sweep reports no such trees")
    if not modality and not fits:
        raise InputError(f"{' and '.join(names)} have no kind of tree in common that this sweep reports")
    return panels[modality or fits[0]]


def compare(folder: Location, first: str, second: str, modality: str | None = None) -> Verdict:
    sweep = load_snapshot(folder)
    panel, selected = _panel(sweep, modality, [first.lower(), second.lower()]), _selected(sweep, folder)
    if panel.scorer is None:
        raise InputError(f"{folder}: its data has no gold trees for test, so there is no F1 to compare")
    guests = guests_of(sweep, selected, panel)
    comparer, known = Comparer(panel, panel.scorer, selected, guests), [*sweep.plan, *(own.name for own in guests)]

    def row(given: str) -> str:
        if (name := next((name for name in known if name.lower() == given.lower()), None)) is None:
            raise InputError(unknown("configuration", given, known))
        if not comparer.parses(name):
            raise InputError(f"{name} has no finished seed with {panel.modality} trees")
        return name

    if (first := row(first)) == (second := row(second)):
        raise InputError(f"{first} is named twice: give two rows of the table")
    seeds = len(comparer.seeds(first)), len(comparer.seeds(second))
    breakdowns = list(comparer.breakdowns(first, second))
    return Verdict(
        first, second, panel.modality, seeds, comparer.are_paired(first, second), breakdowns, scoring_note(sweep)
    )
