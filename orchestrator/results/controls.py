"""Do the images matter? Each control against the row that has the real ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.bootstrap import LEVEL, Difference
from orchestrator.results.comparison import Comparer
from orchestrator.results.outcome import Outcome
from orchestrator.results.panels import Panel
from orchestrator.results.table import ABSENT, Table, cell
from orchestrator.spec.controls import real_of


@dataclass(frozen=True)
class Contrast:
    panel: Panel
    real: Outcome
    control: Outcome
    difference: Difference
    has_interval: bool
    """One seed says nothing of the spread."""

    def cells(self) -> list[str]:
        found, figures = self.difference, [own.summary for own in (self.real, self.control)]
        effect = "cannot tell" if not (self.has_interval and found.is_real) else "help" if found.value > 0 else "harm"
        return [
            self.real.configuration.name,
            self.control.configuration.images,
            *(cell(own, self.panel.f1, deviation=True) for own in figures),
            f"{found.value:+z.1f}",
            found.interval if self.has_interval else ABSENT,
            effect,
        ]

    def columns(self) -> Mapping[str, object]:
        return {
            "config": self.real.configuration.name,
            "modality": self.panel.modality,
            "control": self.control.configuration.images,
            "real_f1": self.real.summary[self.panel.f1],
            "control_f1": self.control.summary[self.panel.f1],
            "difference": self.difference.value,
            "low": self.difference.low if self.has_interval else None,
            "high": self.difference.high if self.has_interval else None,
        }


def contrasts(outcomes: Sequence[Outcome], panel: Panel, comparer: Comparer) -> Iterator[Contrast]:
    scored = {outcome.configuration: outcome for outcome in outcomes if panel.f1 in outcome.summary}
    for control in (own for own in scored if own.is_control):
        if real := real_of(control, list(scored)):
            seeds = min(len(comparer.seeds(own.name)) for own in (real, control))
            yield Contrast(
                panel, scored[real], scored[control], comparer.difference(real.name, control.name), seeds > 1
            )


def controls_table(found: Sequence[Contrast], title: str, method: str) -> Table | None:
    header = ["config", "control", "real F1", "control F1", "difference", f"{LEVEL:.0%} interval", "real images"]
    note = (
        "Shuffled gives each training sentence another's image, and random replaces each image with noise. "
        "Each interval stands alone, from a bootstrap over seeds and sentences."
    )
    return Table(f"{title}: controls", header, [own.cells() for own in found], [method, note]) if found else None
