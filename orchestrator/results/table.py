"""The table of a sweep, as text in cells, with the notes that say how to read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.evaluation.conventions import describe_method
from orchestrator.evaluation.scores import LABELS, Scorer
from orchestrator.results.outcome import Outcome
from orchestrator.spec.settings import Paper, Spec
from orchestrator.workload import Workload

PAPER_ROW = "  (paper's)"
_ABSENT = "-"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


def comparable_paper(spec: Spec) -> Paper | None:
    """The paper's figures, unless ours are counted another way."""
    paper, scoring = spec.paper, spec.settings.scoring
    if paper and paper.convention == scoring.convention and scoring.punctuation == "keep":
        return paper if any(configuration.name in paper.rows for configuration in spec.configurations) else None
    return None


def _cell(figures: Mapping[str, float], name: str) -> str:
    if name not in figures:
        return _ABSENT
    deviation = figures.get("f1_std") if name == "f1" else None
    return f"{figures[name]:.1f}" + ("" if deviation is None else f" ± {deviation:.1f}")


def _notes(workload: Workload, outcomes: Sequence[Outcome], scorers: Mapping[str, Scorer]) -> list[str]:
    spec, settings = workload.spec, workload.spec.settings
    convention, window = settings.scoring.convention, settings.selection.window
    notes = [f"{outcome.configuration.name}: {flag}." for outcome in outcomes for flag in outcome.flags]
    notes.append(workload.describe_data())
    if spec.preset:
        notes.append(f"Smaller preset for generated data: {', '.join(spec.preset)}.")
    if spec.changes:
        notes.append(f"Changed from the grid: {', '.join(spec.changes)}.")
    if workload.vectors:
        notes.append(f"fastText vectors: {workload.vectors.description}.")
    notes.append(
        f"Corpus F1 and recall on test, {describe_method(convention, settings.scoring.punctuation)}. "
        "± is the standard deviation over seeds (n-1). Self-F1 is on the test captions."
    )
    notes += [f"Gold, {split}: {workload.source.gold[split].source}; {s.describe()}." for split, s in scorers.items()]
    if settings.seeds > 1 and any(configuration.train for configuration in spec.configurations):
        within = "" if window is None else f", at most {window} apart"
        notes.append(
            f"Checkpoints selected by agreement on the dev captions, among epochs 1 to {settings.epochs}{within}."
        )
    if paper := comparable_paper(spec):
        notes.append(f"The paper's figures, not measured here: {paper.source}.")
    return notes


def make_table(workload: Workload, outcomes: Sequence[Outcome], scorers: Mapping[str, Scorer]) -> Table:
    columns = {label.lower(): label for label in LABELS} | {
        "f1": "F1",
        "self_f1": "self-F1",
        "untrained_f1": "untrained",
    }
    paper = comparable_paper(workload.spec)
    header = ["config", "seeds", *columns.values()]
    rows = []
    for outcome in outcomes:
        name, done = outcome.configuration.name, len(outcome.seeds)
        seeds = f"{done} of {done + len(outcome.missing)}" if outcome.missing else str(done)
        rows.append(
            [name + (" (!)" if outcome.flags else ""), seeds, *(_cell(outcome.summary, key) for key in columns)]
        )
        if paper and (figures := paper.figures(name)):
            rows.append([PAPER_ROW, "", *(_cell(figures, key) if key in figures else "" for key in columns)])
    title = f"{workload.spec.settings.name} on {workload.source.corpus.name}"
    return Table(title, header, rows, _notes(workload, outcomes, scorers))
