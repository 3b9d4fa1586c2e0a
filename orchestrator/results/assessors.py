"""The two kinds of result: one table for captions, and tables by category for objects."""

from collections.abc import Sequence

from data_pipelines.remote import Location
from orchestrator.analysis.study import Study
from orchestrator.analysis.tables import analysis_table
from orchestrator.evaluation.scores import Scorer
from orchestrator.plan import Trial
from orchestrator.results.files import write_results
from orchestrator.results.objects.files import write_object_results
from orchestrator.results.objects.judge import Judge
from orchestrator.results.objects.outcome import conclude_objects
from orchestrator.results.objects.tables import make_tables
from orchestrator.results.outcome import Outcome, conclude
from orchestrator.results.table import Table, make_table
from orchestrator.workload import Workload


class _OfCaptions:
    def __init__(self, workload: Workload) -> None:
        scoring, self._workload = workload.spec.settings.scoring, workload
        self._scorers = {
            split: Scorer(gold, scoring.convention, drop_punctuation=scoring.punctuation == "drop")
            for split, gold in workload.source.gold.items()
        }

    def conclude(self, trials: Sequence[Trial]) -> Outcome:
        return conclude(trials, self._workload.store, self._workload.spec.settings, self._scorers)

    def write(self, outcomes: Sequence[Outcome]) -> tuple[list[Table], Location]:
        table = make_table(self._workload, outcomes, self._scorers)
        analysis = analysis_table(Study(self._workload, outcomes))
        return [table, *filter(None, [analysis])], write_results(self._workload, outcomes, table, analysis)


class _OfObjects:
    def __init__(self, workload: Workload) -> None:
        self._workload, self._judge = workload, Judge(workload.source, workload.spec.settings.scoring)

    def conclude(self, trials: Sequence[Trial]) -> Outcome:
        return conclude_objects(self._workload, trials, self._judge)

    def write(self, outcomes: Sequence[Outcome]) -> tuple[list[Table], Location]:
        tables = make_tables(self._workload, outcomes, self._judge)
        return tables, write_object_results(self._workload, outcomes, tables, self._judge)


def assessor_for(workload: Workload) -> _OfCaptions | _OfObjects:
    return (_OfObjects if workload.source.parts else _OfCaptions)(workload)
