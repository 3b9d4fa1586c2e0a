"""Table 2: how far each variant agrees with a reference model, and how far that agrees with itself."""

from orchestrator.results.analysis.study import Study
from orchestrator.results.tables import Number, Table
from orchestrator.selection.agreement import pairwise_f1
from orchestrator.spec.conventions import DESCRIPTIONS


def _between(study: Study, one: str | None, other: str | None) -> Number:
    groups = [[study.trees(seed, "dev") for seed in study.seeds(name)] for name in (one, other)]
    if not all(groups):
        return Number()
    agreements = pairwise_f1([*groups[0], *groups[1]], study.convention)
    return Number(float(agreements[: len(groups[0]), len(groups[0]) :].mean()))


def agreement_table(study: Study) -> Table:
    settings = study.sweep.spec.settings
    rows: list[list[str | Number]] = [
        [row.name, *(_between(study, name, row.reference) for name in (*row.variants, row.second))]
        for row in settings.analysis.rows
    ]
    notes = [
        "A cell is the corpus F1 between a variant's dev trees and the reference model's, averaged over all "
        f"{settings.seeds**2} pairs of seeds: "
        f"{study.convention} convention ({DESCRIPTIONS[study.convention]}).",
        "The upper bound is the same, for a second set of seeds of the reference model.",
    ]
    return Table("agreement", ["setting", *settings.analysis.columns, "upper bound"], rows, notes)
