"""Each configuration's F1, beside the paper's."""

from collections.abc import Sequence

from orchestrator.results.notes import comparable_paper
from orchestrator.results.outcome import Outcome
from orchestrator.results.plots.curves import MOST_PANELS
from orchestrator.results.plots.plot import BLUE, INK, RED, Plot, new_figure
from orchestrator.results.sweep import Sweep


def overview(sweep: Sweep, outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    scored = sorted((own for own in outcomes if "f1" in own.summary), key=lambda own: own.summary["f1"])[-MOST_PANELS:]
    if len(scored) < 2:
        return []
    figure, paper = new_figure(title, 10, 0.3 * len(scored) + 1.6), comparable_paper(sweep.spec)
    axes, names = figure.subplots(), [outcome.configuration.name for outcome in scored]
    axes.barh(range(len(scored)), [own.summary["f1"] for own in scored], 0.65, color=BLUE, alpha=0.3, label="mean")
    seeds = [(seed.scores["f1"], place) for place, own in enumerate(scored) for seed in own.seeds]
    axes.plot(*zip(*seeds, strict=True), "o", color=INK, markersize=3, label="a seed")
    if votes := [(own.summary["consensus_f1"], n) for n, own in enumerate(scored) if "consensus_f1" in own.summary]:
        axes.plot(*zip(*votes, strict=True), "|", color=BLUE, markersize=12, markeredgewidth=2, label="their consensus")
    figures = [paper.figures(name) if paper else {} for name in names]
    if published := [(own["f1"], place) for place, own in enumerate(figures) if "f1" in own]:
        axes.plot(*zip(*published, strict=True), "D", color=RED, fillstyle="none", label="the paper's, on its own data")
    axes.set_yticks(range(len(scored)), names, fontsize=9)
    axes.set_xlabel(f"corpus F1 on test, {sweep.spec.settings.scoring.convention} convention")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return [Plot("f1", "F1 by configuration", "The selected checkpoints, from the best configuration down.", figure)]
