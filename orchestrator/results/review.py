"""What can be said only when every row of a sweep is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from data_pipelines.corpus import HELD_OUT
from data_pipelines.trees import format_trees
from orchestrator.evaluation.bootstrap import LEVEL
from orchestrator.results.alternatives import selection_table
from orchestrator.results.comparison import Comparer
from orchestrator.results.controls import Contrast, contrasts, controls_table
from orchestrator.results.formats import as_csv, as_lines
from orchestrator.results.guests import Guest, guests_of
from orchestrator.results.notes import scoring_note
from orchestrator.results.outcome import Outcome
from orchestrator.results.panels import Panel
from orchestrator.results.search_table import search_rows, search_table
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import MARK, MAY_BE_BEST, Table
from orchestrator.selection.consensus import CONSENSUS

_OF_CONSENSUS = "The consensus column is the corpus F1 of the trees that agree most with a row's seeds."
_FEW_SEEDS = 4


def _mark_note(seeds: int) -> str:
    return (
        f"{MARK} cannot be told from the best F1 at {1 - LEVEL:.0%}, by a bootstrap over seeds and sentences, "
        "with Holm's correction for every pair of rows."
    ) + (f" With {seeds} seeds, even a wide gap may keep its mark." if seeds <= _FEW_SEEDS else "")


class Review:
    """`outcomes` are those given, with the mark of the rows that may be the best."""

    def __init__(self, sweep: Sweep, outcomes: Sequence[Outcome], panels: Sequence[Panel]) -> None:
        self._sweep, self._panels = sweep, panels
        self.outcomes = [replace(outcome, summary=dict(outcome.summary)) for outcome in outcomes]
        self.guests: list[Guest] = []
        self.tables: list[Table] = []
        self._contrasts: list[Contrast] = []
        self._has_marks = False
        for panel in panels:
            self._add(panel)
        if sweep.search:
            self.tables.append(search_table(sweep, sweep.search))

    def _add(self, panel: Panel) -> None:
        sweep, selected = self._sweep, {own.configuration: own.epochs for own in self.outcomes}
        self.guests += (guests := guests_of(sweep, selected, panel))
        if panel.scorer:
            comparer = Comparer(panel, panel.scorer, selected, guests)
            self._mark(panel, comparer, guests)
            self._contrasts += (found := list(contrasts(self.outcomes, panel, comparer)))
            title = sweep.title + (f", {panel.modality}" if sweep.source.parts else "")
            method = scoring_note(sweep)
            self.tables += filter(
                None, [controls_table(found, title, method), selection_table(self.outcomes, panel, title, method)]
            )

    def _mark(self, panel: Panel, comparer: Comparer, guests: Sequence[Guest]) -> None:
        # One seed of a model that learns says nothing of its spread.
        ours = {
            own.configuration.name: own.summary
            for own in self.outcomes
            if f"{panel.f1}_std" in own.summary and not own.configuration.is_control
        }
        rivals = ours | {own.name: own.summary for own in guests if not own.voters}
        if ours and len(rivals) > 1:
            marked, self._has_marks = comparer.may_be_best(list(rivals)), True
            for name, summary in rivals.items():
                summary[panel.prefix + MAY_BE_BEST] = int(name in marked)

    def voters(self, modality: str | None) -> list[str]:
        return [name for guest in self.guests if modality in (None, guest.modality) for name in guest.voters]

    def guest_figures(self) -> dict[str, dict[str, float]]:
        """By name, over all the modalities."""
        figures: dict[str, dict[str, float]] = {}
        for guest in self.guests:
            figures.setdefault(guest.name, {}).update(guest.summary, seeds=guest.seeds)
        return figures

    @property
    def notes(self) -> list[str]:
        """For the main table."""
        has_column = any(panel.scorer for panel in self._panels) and any(own.consensus for own in self.outcomes)
        notes = [guest.note for guest in self.guests]
        if self._sweep.spec.settings.consensus.of and not self.voters(None):
            notes.append(f"{CONSENSUS}: no row is fit to vote.")
        return [
            *notes,
            *([_OF_CONSENSUS] if has_column else []),
            *([_mark_note(self._sweep.spec.settings.seeds)] if self._has_marks else []),
        ]

    def files(self) -> Iterator[tuple[str, str]]:
        words = {split: self._sweep.source.words(split) for split in HELD_OUT}
        for panel in self._panels:
            named = [
                (f"{CONSENSUS}/{outcome.configuration.name}", split, parse)
                for outcome in self.outcomes
                for (modality, split), parse in outcome.consensus.items()
                if modality == panel.modality
            ]
            named += [
                (f"{CONSENSUS}/{CONSENSUS}" if guest.voters else f"trees/{guest.name}/seed{seed}", split, parse)
                for guest in self.guests
                if guest.modality == panel.modality
                for split, parses in guest.parses.items()
                for seed, parse in enumerate(parses, start=1)
            ]
            for stem, split, parse in named:
                yield panel.file_name(stem, split), as_lines(format_trees(words[split][panel.modality], parse))
        if self._contrasts:
            data = {"data": self._sweep.corpus.name}
            yield "controls.csv", as_csv([{**own.columns(), **data} for own in self._contrasts])
        if self._sweep.search:
            yield "search.csv", as_csv(search_rows(self._sweep, self._sweep.search))
