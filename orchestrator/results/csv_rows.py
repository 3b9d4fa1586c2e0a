"""The rows of `results.csv` and `analysis.csv`. New columns go to the right."""

from orchestrator.evaluation.scores import LABELS
from orchestrator.results import alternatives
from orchestrator.results.guests import Guest
from orchestrator.results.outcome import Outcome
from orchestrator.results.sweep import Sweep
from orchestrator.results.table import ABSENT, MAY_BE_BEST, PAPER_ROW, Table, comparable_paper

_RECALLS = [label.lower() for label in LABELS]
_FIGURES = [
    *("f1", "f1_std", "self_f1", *_RECALLS, *(f"{label}_std" for label in _RECALLS)),
    *("sentence_f1", "sentence_f1_std", "dev_f1", "dev_self_f1", "untrained_f1"),
]
REVIEW_FIGURES = [*alternatives.FIGURES, "members_f1", MAY_BE_BEST]


def _method_columns(sweep: Sweep) -> dict[str, object]:
    scoring, corpus = sweep.spec.settings.scoring, sweep.corpus
    return {
        "convention": scoring.convention,
        "punctuation": scoring.punctuation,
        "data": corpus.name,
        "data_fingerprint": corpus.fingerprint,
    }


def guest_columns(sweep: Sweep, guest: Guest) -> dict[str, object]:
    flags = f"consensus of {' '.join(guest.voters)}" if guest.voters else "imported"
    return {"config": guest.name, "seeds": guest.seeds, "flags": flags} | _method_columns(sweep)


def common_columns(sweep: Sweep, outcome: Outcome, *, category: str | None = None) -> dict[str, object]:
    """How a row of `results.csv` was made."""
    configuration, settings = outcome.configuration, sweep.spec.settings
    missing = sorted({trial.seed for trial in outcome.missing if not category or trial.category in (None, category)})
    return {
        "seeds": settings.seeds - len(missing),
        "epochs": sweep.plan[configuration.name][0].epochs if configuration.train else 0,
        "selected_epochs": " ".join(str(s.epoch) for s in outcome.seeds if s.trial.category in (None, category)),
        "missing_seeds": " ".join(map(str, missing)),
        "flags": "; ".join(outcome.flags),
        **_method_columns(sweep),
    }


def outcome_row(sweep: Sweep, outcome: Outcome) -> dict[str, object]:
    configuration, shared = outcome.configuration, common_columns(sweep, outcome)
    vectors = sweep.vectors if configuration.model.uses_word_vectors else None
    row: dict[str, object] = {"config": configuration.name, "seeds": shared["seeds"]}
    row |= {name: outcome.summary.get(name) for name in _FIGURES} | shared
    row["fasttext"] = vectors.description if vectors else ""
    if paper := comparable_paper(sweep.spec):
        row |= {f"paper_{name}": paper.figures(configuration.name).get(name) for name in paper.columns}
    return row | {name: outcome.summary.get(name) for name in REVIEW_FIGURES}


def guest_row(sweep: Sweep, guest: Guest) -> dict[str, object]:
    return guest_columns(sweep, guest) | {name: guest.summary.get(name) for name in [*_FIGURES, *REVIEW_FIGURES]}


def analysis_rows(table: Table, data: str) -> list[dict[str, object]]:
    """A row for each figure of ours."""
    rows: list[dict[str, object]] = []
    for cells in (cells for cells in table.rows if not cells[0].strip().startswith(PAPER_ROW.strip())):
        named = dict(zip(table.header, cells, strict=True))
        labels = {name: named.pop(name) for name in (table.header[0], "words", "noun") if name in named}
        for column, text in named.items():
            value, _, deviation = text.partition(" ± ")
            figures = {
                "value": None if value == ABSENT else float(value),
                "std": float(deviation) if deviation else None,
            }
            rows.append({**labels, "column": column, **figures, "data": data})
    return rows
