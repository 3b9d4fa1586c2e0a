"""The table of a sweep, as text in cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.conventions import describe_method
from orchestrator.evaluation.scores import LABELS, Scorer
from orchestrator.results.notes import comparable_paper as comparable_paper
from orchestrator.results.notes import sweep_notes
from orchestrator.results.outcome import Outcome
from orchestrator.workload import Workload

PAPER_ROW = "  (paper's)"
ABSENT = "-"
_RECALLS = {label.lower(): label for label in LABELS}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


def cell(figures: Mapping[str, float], name: str, *, deviation: bool) -> str:
    if name not in figures:
        return ABSENT
    spread = figures.get(f"{name}_std") if deviation else None
    return f"{figures[name]:.1f}" + ("" if spread is None else f" ± {spread:.1f}")


def figure_rows(
    workload: Workload, outcomes: Sequence[Outcome], columns: Sequence[str], *, without_deviation: Sequence[str] = ()
) -> list[list[str]]:
    """A row for each outcome, and under it the paper's."""

    def cells(figures: Mapping[str, float]) -> list[str]:
        return [cell(figures, name, deviation=name not in without_deviation) for name in columns]

    paper, wanted, rows = comparable_paper(workload.spec), workload.spec.settings.seeds, []
    for outcome in outcomes:
        name, lacking = outcome.configuration.name, len({trial.seed for trial in outcome.missing})
        seeds = f"{wanted - lacking} of {wanted}" if lacking else str(wanted)
        rows.append([name + (" (!)" if outcome.flags else ""), seeds, *cells(outcome.summary)])
        if paper and (figures := paper.figures(name)).keys() & columns:
            rows.append([PAPER_ROW, "", *("" if text == ABSENT else text for text in cells(figures))])
    return rows


def make_table(workload: Workload, outcomes: Sequence[Outcome], scorers: Mapping[str, Scorer]) -> Table:
    scoring = workload.spec.settings.scoring
    # The papers of the pcfg convention give both.
    f1 = {"f1": "corpus F1", "sentence_f1": "sentence F1"} if scoring.convention == "pcfg" else {"f1": "F1"}
    columns = _RECALLS | f1 | {"self_f1": "self-F1", "untrained_f1": "untrained"}
    rows = figure_rows(workload, outcomes, list(columns), without_deviation=[*_RECALLS, "untrained_f1"])
    methods = [
        f"Corpus F1 and recall on test, {describe_method(scoring.convention, scoring.punctuation)}. "
        "± is the standard deviation over seeds (n-1). Self-F1 is on the test captions.",
        *(f"Gold, {split}: {workload.source.gold[split].source}; {own.describe()}." for split, own in scorers.items()),
    ]
    return Table(workload.title, ["config", "seeds", *columns.values()], rows, sweep_notes(workload, outcomes, methods))
