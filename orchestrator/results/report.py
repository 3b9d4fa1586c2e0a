"""`report.html`: the table and the learning curves, in one file that works offline."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path

import jinja2
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orchestrator.results.outcome import Outcome
from orchestrator.results.table import PAPER_ROW, Table

_COLUMNS = 4
_CURVES = {"dev_f1_by_epoch": "dev F1", "loss": "training loss"}


def _learning_curves(outcomes: Sequence[Outcome], title: str) -> str | None:
    """A PNG in base 64: dev F1 where there is dev gold, else the loss."""
    trained = [outcome for outcome in outcomes if outcome.seeds and outcome.configuration.train]
    if not trained:
        return None
    curve = next(name for name in _CURVES if name in trained[0].seeds[0].curves)
    rows, columns = math.ceil(len(trained) / _COLUMNS), min(len(trained), _COLUMNS)
    figure = Figure(figsize=(max(6, 3 * columns), 2.1 * rows + 0.9), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flatten()
    for panel, outcome in zip(panels, trained, strict=False):
        for seed in outcome.seeds:
            values, colour = seed.curves[curve], f"C{seed.trial.seed - 1}"
            panel.plot(list(values), list(values.values()), color=colour, linewidth=1)
            panel.plot(seed.epoch, values[seed.epoch], "o", color=colour, markersize=4)
        panel.set_title(outcome.configuration.name, fontsize=9)
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.grid(alpha=0.25)
    for panel in panels[len(trained) :]:
        panel.remove()
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("epoch")
    figure.supylabel(_CURVES[curve])
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return base64.b64encode(buffer.getvalue()).decode()


def as_html(table: Table, outcomes: Sequence[Outcome], description: str) -> str:
    template = jinja2.Template(Path(__file__).with_name("report.html.j2").read_text("utf-8"), autoescape=True)
    curves = _learning_curves(outcomes, table.title)
    return str(template.render(table=table, description=description, curves=curves, paper_row=PAPER_ROW))
