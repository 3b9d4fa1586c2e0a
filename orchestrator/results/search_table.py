"""What became of each configuration of a search. It holds no figure from gold."""

from orchestrator.results.sweep import Sweep
from orchestrator.results.table import ABSENT, Table
from orchestrator.selection.halving import Candidate, SearchRecord


def _fate(candidate: Candidate, record: SearchRecord) -> str:
    last = candidate.standings[-1]
    if last.self_f1 is None:
        return "failed"
    fate = "winner" if candidate is record.winner else "stopped"
    return f"{fate}, collapsed" if last.collapsed else fate


def search_rows(sweep: Sweep, record: SearchRecord) -> list[dict[str, object]]:
    """One for each rung that a configuration reached."""
    return [
        {"config": own.name, "rank": rank, "outcome": _fate(own, record), "rung": rung, "epochs": standing.epochs}
        | {"dev_self_f1": standing.self_f1, "collapsed": int(standing.collapsed), **own.settings}
        | {"data": sweep.corpus.name}
        for rank, own in enumerate(record.candidates, start=1)
        for rung, standing in enumerate(own.standings, start=1)
    ]


def search_table(sweep: Sweep, record: SearchRecord) -> Table:
    settings, rungs = sweep.spec.settings, range(len(record.winner.standings))
    ends = [max(own.standings[rung].epochs for own in record.candidates if rung < len(own.standings)) for rung in rungs]

    def row(own: Candidate) -> list[str]:
        figures = [ABSENT if at.self_f1 is None else f"{at.self_f1:.1f}" for at in own.standings]
        return [own.name, *own.settings.values(), *figures, *[""] * (len(rungs) - len(figures)), _fate(own, record)]

    trained = settings.seeds * sum(own.standings[-1].epochs for own in record.candidates)
    full = settings.seeds * sum(own.full_epochs for own in record.candidates)
    notes = [
        f"{sweep.describe_data()} Dev self-F1 of {settings.seeds} seeds, {settings.scoring.convention} convention. "
        "Only the winner is scored against gold.",
        f"The search takes {trained:,} epochs, {trained / full:.0%} of the {full:,} of a grid over the same "
        "configurations.",
    ]
    keys = [key.rpartition(".")[2] for key in record.winner.settings]
    header = ["config", *keys, *(f"epoch {end}" for end in ends), "outcome"]
    return Table(f"{sweep.title}: search", header, list(map(row, record.candidates)), notes)
