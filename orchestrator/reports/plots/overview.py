"""Each configuration's F1 on captions, beside the paper's."""

from collections.abc import Sequence

from orchestrator.reports.plots.curves import MOST_SUBPLOTS
from orchestrator.reports.plots.plot import BLUE, INK, RED, Plot, new_figure
from orchestrator.results.rows import Result
from orchestrator.results.sweep import Sweep


def overview(sweep: Sweep, results: Sequence[Result], title: str) -> list[Plot]:
    scored = [result.row() for result in results if "f1" in result.row().summary]
    rows = sorted(scored, key=lambda row: row.summary["f1"])[-MOST_SUBPLOTS:]
    if len(rows) < 2:
        return []
    figure = new_figure(title, 10, 0.3 * len(rows) + 1.6)
    axes = figure.subplots()
    names = [row.key.configuration for row in rows]
    axes.barh(range(len(rows)), [row.summary["f1"] for row in rows], 0.65, color=BLUE, alpha=0.3, label="mean")
    seeds = [(scores["f1"], place) for place, row in enumerate(rows) for scores in row.by_seed.values()]
    axes.plot(*zip(*seeds, strict=True), "o", color=INK, markersize=3, label="a seed")
    if votes := [(row.summary["consensus_f1"], n) for n, row in enumerate(rows) if "consensus_f1" in row.summary]:
        axes.plot(*zip(*votes, strict=True), "|", color=BLUE, markersize=12, markeredgewidth=2, label="their consensus")
    papers = map(sweep.paper.figures, names) if sweep.paper else ()
    if published := [(numbers["f1"], place) for place, numbers in enumerate(papers) if "f1" in numbers]:
        axes.plot(*zip(*published, strict=True), "D", color=RED, fillstyle="none", label="the paper's, on its own data")
    if floor := rows[0].summary.get("baseline_f1"):
        axes.axvline(floor, color=INK, linestyle="--", linewidth=1, label="the strongest baseline")
    axes.set_yticks(range(len(rows)), names, fontsize=9)
    axes.set_xlabel(f"corpus F1 on test, {sweep.spec.settings.scoring.convention} convention")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return [Plot("f1", "F1 by configuration", "The selected checkpoints, from the best configuration down.", figure)]
