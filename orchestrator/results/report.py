"""`report.html`: the tables and the figures, in one file that works offline."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from data_pipelines.partit.categories import PART_NAMES
from orchestrator.results.outcome import Outcome
from orchestrator.results.table import PAPER_ROW, Table

_COLUMNS = 4
_DEV_CURVES = {"dev_f1_by_epoch": "dev F1", "vision_dev_f1_by_epoch": "vision dev F1"}
_DEV_CURVES["language_dev_f1_by_epoch"] = "language dev F1"
_CURVES = _DEV_CURVES | {"loss": "training loss"}


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def _learning_curves(outcomes: Sequence[Outcome], title: str) -> bytes | None:
    """Dev F1 where there is dev gold, else the loss."""
    plots = [
        (outcome, curve)
        for outcome in outcomes
        if outcome.seeds and outcome.configuration.train
        for curve in [name for name in _DEV_CURVES if name in outcome.seeds[0].curves] or ["loss"]
    ]
    if not plots:
        return None
    rows, columns = math.ceil(len(plots) / _COLUMNS), min(len(plots), _COLUMNS)
    figure = Figure(figsize=(max(6, 3 * columns), 2.1 * rows + 0.9), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=all(name != "loss" for _, name in plots), squeeze=False).flatten()
    categories = {}
    for panel, (outcome, curve) in zip(panels, plots, strict=False):
        for seed in (seed for seed in outcome.seeds if curve in seed.curves):
            values, category = seed.curves[curve], seed.trial.category
            # A seed with a trial for each category is coloured by those.
            colour = f"C{list(PART_NAMES).index(category) + 6 if category else seed.trial.seed - 1}"
            (categories[category],) = panel.plot(list(values), list(values.values()), color=colour, linewidth=1)
            panel.plot(seed.epoch, values[seed.epoch], "o", color=colour, markersize=4)
        panel.set_title(outcome.configuration.name, fontsize=9)
        panel.set_ylabel(_CURVES[curve], fontsize=8)
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.grid(alpha=0.25)
    for panel in panels[len(plots) :]:
        panel.remove()
    if names := [name for name in categories if name]:
        figure.legend([categories[name] for name in names], names, loc="outside right upper", frameon=False)
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("epoch")
    return as_png(figure)


def as_html(
    table: Table,
    outcomes: Sequence[Outcome],
    description: str,
    *,
    earlier: Sequence[Table] = (),
    pictures: Mapping[str, bytes] | None = None,
) -> str:
    """`earlier` are tables to show before `table`. `pictures` are PNGs of part trees, by title."""
    template = jinja2.Template(Path(__file__).with_name("report.html.j2").read_text("utf-8"), autoescape=True)
    title = table.title.rpartition(": ")[0] if earlier else table.title
    return str(
        template.render(
            title=title,
            tables=[*earlier, table],
            description=description,
            curves=_learning_curves(outcomes, title),
            pictures=pictures or {},
            in_base64=lambda content: base64.b64encode(content).decode(),
            paper_row=PAPER_ROW,
        )
    )
