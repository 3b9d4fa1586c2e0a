"""Figures by epoch."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from data_pipelines.partit.categories import PART_NAMES
from orchestrator.results.outcome import Outcome
from orchestrator.results.plots.plot import BLUE, Plot, small_panels

MOST_PANELS = 48
_DEV_CURVES = {"dev_f1_by_epoch": "dev F1"} | {
    f"{own}_dev_f1_by_epoch": f"{own} dev F1" for own in ("vision", "language")
}
_CURVES = _DEV_CURVES | {"loss": "training loss"}


def _colour(category: str) -> str:
    return f"C{list(PART_NAMES).index(category) + 6}"


def _dress(panel: Axes, title: str, measure: str) -> None:
    panel.set_title(title, fontsize=9)
    panel.set_ylabel(measure, fontsize=8)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    panel.grid(alpha=0.25)


def _finish(figure: Figure, lines: Mapping[str | None, Line2D]) -> None:
    """`lines` has one of each category."""
    if names := [name for name in lines if name]:
        figure.legend([lines[name] for name in names], names, loc="outside right upper", frameon=False)
    figure.supxlabel("epoch")


def _shown(count: int) -> str:
    return f" The first {MOST_PANELS} of {count:,} are shown." if count > MOST_PANELS else ""


def learning_curves(outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    """Dev F1 where there is dev gold, else the loss."""
    plots = [
        (outcome, curve)
        for outcome in outcomes
        if outcome.seeds and outcome.configuration.train
        for curve in [name for name in _DEV_CURVES if name in outcome.seeds[0].curves] or ["loss"]
    ]
    if not plots:
        return []
    figure, panels = small_panels(title, len(plots[:MOST_PANELS]), share_y=all(name != "loss" for _, name in plots))
    lines = {}
    for panel, (outcome, curve) in zip(panels, plots, strict=False):
        for seed in (seed for seed in outcome.seeds if curve in seed.curves):
            values, category = seed.curves[curve], seed.trial.category
            colour = _colour(category) if category else f"C{seed.trial.seed - 1}"
            (lines[category],) = panel.plot(list(values), list(values.values()), color=colour, linewidth=1)
            panel.plot(seed.epoch, values[seed.epoch], "o", color=colour, markersize=4)
        _dress(panel, outcome.configuration.name, _CURVES[curve])
    _finish(figure, lines)
    caption = "A line is a trial, and its dot the selected epoch. The curves play no part in selection."
    return [Plot("learning-curves", "Learning curves", caption + _shown(len(plots)), figure)]


def agreement_curves(outcomes: Sequence[Outcome], title: str) -> list[Plot]:
    agreeing = [outcome for outcome in outcomes if outcome.configuration.train and any(outcome.agreement.values())]
    if not agreeing:
        return []
    figure, panels = small_panels(title, len(agreeing[:MOST_PANELS]), share_y=True)
    lines = {}
    for panel, outcome in zip(panels, agreeing, strict=False):
        for category, values in outcome.agreement.items():
            colour = _colour(category) if category else BLUE
            (lines[category],) = panel.plot(range(1, len(values) + 1), values, "o-", color=colour, markersize=3)
        _dress(panel, outcome.configuration.name, "dev self-F1")
    _finish(figure, lines)
    caption = "The mean F1 between the seeds' dev trees at the same epoch. No gold is involved."
    return [Plot("agreement-by-epoch", "Agreement between seeds", caption + _shown(len(agreeing)), figure)]
