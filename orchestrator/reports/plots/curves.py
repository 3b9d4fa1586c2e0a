"""Learning curves, and the agreement between seeds at each epoch."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from data_pipelines.sources.partit.categories import PART_NAMES
from orchestrator.reports.plots.plot import BLUE, Plot, small_subplots, wrapped
from orchestrator.results.rows import Result

MOST_SUBPLOTS = 48
_TITLE_LETTERS = 36
_DEV_CURVES = {f"{name}dev_f1_by_epoch": f"{name.replace('_', ' ')}dev F1" for name in ("", "vision_", "language_")}
_CURVES = _DEV_CURVES | {"loss": "training loss"}


def _colour(category: str) -> str:
    return f"C{list(PART_NAMES).index(category) + 6}"


def _label(axes: Axes, title: str, measure: str) -> None:
    axes.set_title(wrapped(title, _TITLE_LETTERS), fontsize=9)
    axes.set_ylabel(measure, fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.grid(alpha=0.25)


def _finish(figure: Figure, lines: Mapping[str | None, Line2D]) -> None:
    """Add the axis label, and a legend from one line of each category."""
    if names := [name for name in lines if name]:
        figure.legend([lines[name] for name in names], names, loc="outside right upper", frameon=False)
    figure.supxlabel("epoch")


def _shown(count: int) -> str:
    return f" The first {MOST_SUBPLOTS} of {count:,} are shown." if count > MOST_SUBPLOTS else ""


def _trained(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.finished and result.configuration.train]


def learning_curves(results: Sequence[Result], title: str) -> list[Plot]:
    """Plot each trial's dev F1 where there is dev gold, or else its loss."""
    plots = [
        (result, curve)
        for result in _trained(results)
        for curve in [name for name in _DEV_CURVES if name in result.finished[0].curves] or ["loss"]
    ]
    return _curves(plots, title, "learning-curves", "Learning curves")


def loss_curves(results: Sequence[Result], title: str) -> list[Plot]:
    """Plot the loss of the trials whose learning curve is their dev F1. One epoch makes no curve."""
    scored = [result for result in _trained(results) if result.finished[0].curves.keys() & _DEV_CURVES]
    plots = [(result, "loss") for result in scored if result.finished[0].trial.epochs > 1]
    return _curves(plots, title, "loss-curves", "Training loss")


def _curves(plots: Sequence[tuple[Result, str]], title: str, stem: str, heading: str) -> list[Plot]:
    if not plots:
        return []
    share_y = all(name != "loss" for _, name in plots)
    figure, subplots = small_subplots(title, len(plots[:MOST_SUBPLOTS]), share_y=share_y)
    lines = {}
    for axes, (result, curve) in zip(subplots, plots, strict=False):
        for seed in (seed for seed in result.finished if curve in seed.curves):
            values = seed.curves[curve]
            category = seed.trial.category
            colour = _colour(category) if category else f"C{seed.trial.seed - 1}"
            (lines[category],) = axes.plot(list(values), list(values.values()), color=colour, linewidth=1)
            axes.plot(seed.epoch, values[seed.epoch], "o", color=colour, markersize=4)
        _label(axes, result.name, _CURVES[curve])
    _finish(figure, lines)
    caption = "A line is a trial, and its dot the selected epoch. These curves play no part in selection."
    return [Plot(stem, heading, caption + _shown(len(plots)), figure)]


def agreement_curves(results: Sequence[Result], title: str) -> list[Plot]:
    agreeing = [result for result in results if result.configuration.train and any(result.agreement.values())]
    if not agreeing:
        return []
    figure, subplots = small_subplots(title, len(agreeing[:MOST_SUBPLOTS]), share_y=True)
    lines = {}
    for axes, result in zip(subplots, agreeing, strict=False):
        for category, values in result.agreement.items():
            colour = _colour(category) if category else BLUE
            (lines[category],) = axes.plot(range(1, len(values) + 1), values, "o-", color=colour, markersize=3)
        _label(axes, result.name, "dev self-F1")
    _finish(figure, lines)
    caption = "The mean F1 between the seeds' dev trees at the same epoch. No gold is involved."
    return [Plot("agreement-by-epoch", "Agreement between seeds", caption + _shown(len(agreeing)), figure)]
