"""The table of a sweep, as text in cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.scores import LABELS, Scorer
from orchestrator.results.guests import Guest
from orchestrator.results.notes import comparable_paper as comparable_paper
from orchestrator.results.notes import sweep_notes
from orchestrator.results.outcome import Outcome
from orchestrator.results.sweep import Sweep
from orchestrator.spec.conventions import describe_method

PAPER_ROW = "  (paper's)"
ABSENT = "-"
MAY_BE_BEST, MARK = "may_be_best", "*"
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
    if name.endswith(MAY_BE_BEST):
        return MARK if figures[name] else ""
    spread = figures.get(f"{name}_std") if deviation else None
    return f"{figures[name]:.1f}" + ("" if spread is None else f" ± {spread:.1f}")


def figure_rows(
    sweep: Sweep,
    outcomes: Sequence[Outcome],
    columns: Sequence[str],
    *,
    without_deviation: Sequence[str] = (),
    guests: Sequence[Guest] = (),
) -> list[list[str]]:
    """A row for each outcome, with the paper's under it, and then one for each guest."""

    def cells(figures: Mapping[str, float]) -> list[str]:
        return [cell(figures, name, deviation=name not in without_deviation) for name in columns]

    paper, wanted, rows = comparable_paper(sweep.spec), sweep.spec.settings.seeds, []
    for outcome in outcomes:
        name, lacking = outcome.configuration.name, len({trial.seed for trial in outcome.missing})
        seeds = f"{wanted - lacking} of {wanted}" if lacking else str(wanted)
        rows.append([name + (" (!)" if outcome.flags else ""), seeds, *cells(outcome.summary)])
        if paper and (figures := paper.figures(name)).keys() & columns:
            rows.append([PAPER_ROW, "", *("" if text == ABSENT else text for text in cells(figures))])
    return [*rows, *([guest.name, str(guest.seeds), *cells(guest.summary)] for guest in guests)]


def review_columns(outcomes: Sequence[Outcome], guests: Sequence[Guest], prefix: str = "") -> dict[str, str]:
    """Those that need several seeds, if any row has them."""
    columns = {f"{prefix}consensus_f1": "consensus", prefix + MAY_BE_BEST: "best"}
    summaries = [own.summary for own in outcomes] + [own.summary for own in guests]
    return {name: heading for name, heading in columns.items() if any(name in own for own in summaries)}


def make_table(
    sweep: Sweep,
    outcomes: Sequence[Outcome],
    scorers: Mapping[str, Scorer],
    *,
    guests: Sequence[Guest] = (),
    notes: Sequence[str] = (),
) -> Table:
    scoring = sweep.spec.settings.scoring
    # The papers of the pcfg convention give both.
    f1 = {"f1": "corpus F1", "sentence_f1": "sentence F1"} if scoring.convention == "pcfg" else {"f1": "F1"}
    columns = _RECALLS | f1 | {"self_f1": "self-F1", "untrained_f1": "untrained"} | review_columns(outcomes, guests)
    rows = figure_rows(sweep, outcomes, list(columns), without_deviation=[*_RECALLS, "untrained_f1"], guests=guests)
    methods = [
        f"Corpus F1 and recall on test, {describe_method(scoring.convention, scoring.punctuation)}. "
        "± is the standard deviation over seeds (n-1). Self-F1 is on the test captions.",
        *(f"Gold, {split}: {sweep.source.gold[split].source}; {own.describe()}." for split, own in scorers.items()),
        *notes,
    ]
    return Table(sweep.title, ["config", "seeds", *columns.values()], rows, sweep_notes(sweep, outcomes, methods))
