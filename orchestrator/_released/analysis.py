"""Adapters for the released analyses, which take outcomes and give text."""

from collections.abc import Sequence
from typing import Any

from orchestrator._released.outcomes import Outcome, as_results
from orchestrator.reports import analysis
from orchestrator.reports.formats import written
from orchestrator.results.analysis import agreement, concreteness, replacement
from orchestrator.results.analysis.study import Study as StudyOfResults
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table


class Study(StudyOfResults):
    def __init__(self, workload: Sweep, outcomes: Sequence[Outcome]) -> None:
        super().__init__(workload, as_results(outcomes))
        self.workload, self.outcomes = workload, {outcome.configuration.name: outcome for outcome in outcomes}

    def seeds(self, name: str | None) -> Sequence[Any]:
        return self.outcomes[name].seeds if name and name in self.results else ()


def agreement_table(study: Study) -> Table:
    return written(agreement.agreement_table(study))


def concreteness_table(study: Study) -> Table:
    return written(concreteness.concreteness_table(study))


def replacement_table(study: Study) -> Table:
    return written(replacement.replacement_table(study))


def analysis_table(study: Study) -> Table | None:
    table = analysis.analysis_table(study)
    return table and written(table)
