"""What can be said only when every row of a sweep is known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from data_pipelines.corpus import HELD_OUT
from data_pipelines.trees import format_trees
from orchestrator.evaluation.bootstrap import LEVEL
from orchestrator.evaluation.consensus import CONSENSUS
from orchestrator.evaluation.conventions import describe_method
from orchestrator.results.alternatives import selection_table
from orchestrator.results.comparison import Comparer
from orchestrator.results.formats import as_csv, as_lines
from orchestrator.results.guests import Guest, guests_of
from orchestrator.results.outcome import Outcome
from orchestrator.results.panels import Panel
from orchestrator.results.search_table import search_rows, search_table
from orchestrator.results.table import MARK, MAY_BE_BEST, Table, cell
from orchestrator.spec.controls import real_of
from orchestrator.workload import Workload


def scoring_note(workload: Workload) -> str:
    """In LaTeX each table stands alone, so each says this."""
    scoring = workload.spec.settings.scoring
    method = describe_method(scoring.convention, scoring.punctuation)
    return f"{workload.describe_data()} Corpus F1 on test, {method}."


class Review:
    """`outcomes` are those given, with the mark of the rows that may be the best."""

    def __init__(self, workload: Workload, outcomes: Sequence[Outcome], panels: Sequence[Panel]) -> None:
        self._workload, self._panels = workload, panels
        self.outcomes = [replace(outcome, summary=dict(outcome.summary)) for outcome in outcomes]
        selected = {outcome.configuration: outcome.epochs for outcome in outcomes}
        self.guests: list[Guest] = []
        self.notes: list[str] = []
        self.tables: list[Table] = []
        self._controls: list[dict[str, object]] = []
        for panel in panels:
            self.guests += (guests := guests_of(workload, selected, panel))
            title = workload.title + (f", {panel.modality}" if workload.source.parts else "")
            if panel.scorer:
                comparer = Comparer(panel, panel.scorer, selected, guests)
                self._mark(panel, comparer, guests)
                self.tables += self._controls_table(panel, comparer, title)
            self.tables += filter(None, [selection_table(self.outcomes, panel, title, scoring_note(workload))])
        self.tables += [search_table(workload, workload.search)] if workload.search else []
        if any(outcome.consensus for outcome in outcomes) and any(panel.scorer for panel in panels):
            self.notes.insert(
                0, "The consensus column is the corpus F1 of the trees that agree most with a row's seeds."
            )
        self.notes = [*(guest.note for guest in self.guests), *dict.fromkeys(self.notes)]
        if workload.spec.settings.consensus.of and not self.voters(None):
            self.notes.append(f"{CONSENSUS}: no row is fit to vote.")

    def voters(self, modality: str | None) -> list[str]:
        return [name for guest in self.guests if modality in (None, guest.modality) for name in guest.voters]

    def _mark(self, panel: Panel, comparer: Comparer, guests: Sequence[Guest]) -> None:
        # One seed of a model that learns says nothing of its spread.
        summaries = {
            outcome.configuration.name: outcome.summary
            for outcome in self.outcomes
            if f"{panel.f1}_std" in outcome.summary
        }
        if (
            not summaries
            or len(summaries := summaries | {own.name: own.summary for own in guests if not own.voters}) < 2
        ):
            return
        marked = comparer.may_be_best(list(summaries))
        for name, summary in summaries.items():
            summary[panel.prefix + MAY_BE_BEST] = int(name in marked)
        self.notes.append(
            f"{MARK} cannot be told from the best F1 at {1 - LEVEL:.0%}, by a bootstrap over seeds and sentences, "
            "with Holm's correction for every pair of rows."
        )

    def _controls_table(self, panel: Panel, comparer: Comparer, title: str) -> list[Table]:
        scored = {outcome.configuration: outcome.summary for outcome in self.outcomes if panel.f1 in outcome.summary}
        rows = []
        for control, summary in scored.items():
            if (real := real_of(control, list(scored))) is None:
                continue
            found, kind = comparer.difference(real.name, control.name), control.images
            known = min(len(comparer.seeds(own.name)) for own in (real, control)) > 1
            verdict = "cannot tell" if not (known and found.is_real) else "help" if found.value > 0 else "harm"
            interval = f"{found.low:+z.1f} to {found.high:+z.1f}" if known else "-"
            figures = [cell(own, panel.f1, deviation=True) for own in (scored[real], summary)]
            rows.append([real.name, kind, *figures, f"{found.value:+z.1f}", interval, verdict])
            self._controls.append(
                {"config": real.name, "modality": panel.modality, "control": kind}
                | {"real_f1": scored[real][panel.f1], "control_f1": summary[panel.f1], "difference": found.value}
                | {"low": found.low if known else None, "high": found.high if known else None}
                | {"data": self._workload.source.corpus.name}
            )
        header = ["config", "control", "real F1", "control F1", "difference", f"{LEVEL:.0%} interval", "real images"]
        note = (
            f"{scoring_note(self._workload)} Shuffled gives each training sentence another's image, and random "
            "replaces each image with noise. Each interval stands alone, from a bootstrap over seeds and sentences."
        )
        return [Table(f"{title}: controls", header, rows, [note])] if rows else []

    def files(self) -> Iterator[tuple[str, str]]:
        words = {split: self._workload.source.words(split) for split in HELD_OUT}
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
        if self._controls:
            yield "controls.csv", as_csv(self._controls)
        if self._workload.search:
            yield "search.csv", as_csv(search_rows(self._workload, self._workload.search))
