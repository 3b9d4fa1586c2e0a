"""What became of each configuration of a search. It holds no figure from gold."""

from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Number, Table
from orchestrator.selection.halving import Candidate, SearchRecord


def _outcome(candidate: Candidate, record: SearchRecord) -> str:
    last = candidate.standings[-1]
    if last.self_f1 is None:
        return "failed"
    outcome = "winner" if candidate is record.winner else "stopped"
    return f"{outcome}, collapsed" if last.collapsed else outcome


def search_rows(sweep: Sweep, record: SearchRecord) -> list[dict[str, object]]:
    """Return a line of `search.csv` for each rung that a configuration reached."""
    return [
        {
            "config": rival.name,
            "rank": rank,
            "outcome": _outcome(rival, record),
            "rung": rung,
            "epochs": standing.epochs,
        }
        | {"dev_self_f1": standing.self_f1, "collapsed": int(standing.collapsed), **rival.settings}
        | {"data": sweep.corpus.name}
        for rank, rival in enumerate(record.candidates, start=1)
        for rung, standing in enumerate(rival.standings, start=1)
    ]


def search_table(sweep: Sweep, record: SearchRecord) -> Table:
    settings = sweep.spec.settings
    rungs = range(len(record.winner.standings))
    ends = [max(row.standings[n].epochs for row in record.candidates if n < len(row.standings)) for n in rungs]

    def row(rival: Candidate) -> list[str | Number]:
        figures = [Number(standing.self_f1) for standing in rival.standings]
        unreached = [""] * (len(rungs) - len(figures))
        return [rival.name, *rival.settings.values(), *figures, *unreached, _outcome(rival, record)]

    trained = settings.seeds * sum(rival.standings[-1].epochs for rival in record.candidates)
    full = settings.seeds * sum(rival.full_epochs for rival in record.candidates)
    notes = [
        f"{sweep.describe_data()} Dev self-F1 of {settings.seeds} seeds, {settings.scoring.convention} convention. "
        "Only the winner is scored against gold.",
        f"The search takes {trained:,} epochs, {trained / full:.0%} of the {full:,} of a grid over the same "
        "configurations.",
    ]
    keys = [key.rpartition(".")[2] for key in record.winner.settings]
    header = ["config", *keys, *(f"epoch {end}" for end in ends), "outcome"]
    return Table(f"{sweep.title}: search", header, list(map(row, record.candidates)), notes)
