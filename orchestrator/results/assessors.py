"""The two kinds of result: one table for captions, and tables by category for objects."""

from collections.abc import Sequence

from data_pipelines.remote import Location
from orchestrator.analysis.study import Study
from orchestrator.analysis.tables import analysis_table
from orchestrator.results.alternatives import with_alternatives
from orchestrator.results.files import write_results
from orchestrator.results.objects.files import write_object_results
from orchestrator.results.objects.judge import Judge
from orchestrator.results.objects.outcome import conclude_objects
from orchestrator.results.objects.tables import make_tables
from orchestrator.results.outcome import Outcome, conclude
from orchestrator.results.panels import caption_panel, caption_scorers, object_panels
from orchestrator.results.review import Review
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import Table, make_table
from orchestrator.spec.plan import Trial


class _OfCaptions:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._scorers = sweep, caption_scorers(sweep.source, sweep.spec.settings.scoring)
        self.panels = [caption_panel(sweep.store, self._scorers.get("test"))]

    def conclude(self, trials: Sequence[Trial]) -> Outcome:
        outcome = conclude(trials, self._sweep.store, self._sweep.spec.settings, self._scorers)
        return with_alternatives(outcome, self.panels)

    def write(self, outcomes: Sequence[Outcome]) -> tuple[list[Table], Location]:
        sweep, review = self._sweep, Review(self._sweep, outcomes, self.panels)
        table = make_table(sweep, review.outcomes, self._scorers, guests=review.guests, notes=review.notes)
        analysis = analysis_table(Study(sweep, outcomes))
        folder = write_results(sweep, review.outcomes, table, analysis, review)
        return [table, *filter(None, [analysis]), *review.tables], folder


class _OfObjects:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._judge = sweep, Judge(sweep.source, sweep.spec.settings.scoring)
        self.panels = object_panels(sweep, self._judge)

    def conclude(self, trials: Sequence[Trial]) -> Outcome:
        return with_alternatives(conclude_objects(self._sweep, trials, self._judge), self.panels)

    def write(self, outcomes: Sequence[Outcome]) -> tuple[list[Table], Location]:
        sweep, review = self._sweep, Review(self._sweep, outcomes, self.panels)
        tables = make_tables(
            sweep, review.outcomes, self._judge, guests=review.guests, notes=review.notes, more=review.tables
        )
        return tables, write_object_results(sweep, review.outcomes, tables, self._judge, review)


def assessor_for(sweep: Sweep) -> _OfCaptions | _OfObjects:
    return (_OfObjects if sweep.source.parts else _OfCaptions)(sweep)
