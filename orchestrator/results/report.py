"""`report.html`: the tables, the figures and a tree browser, in one file that works offline."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from orchestrator.results.outcome import Outcome
from orchestrator.results.plots.curves import learning_curves
from orchestrator.results.plots.plot import Plot
from orchestrator.results.table import PAPER_ROW, Table

_PAGE = Path(__file__).with_name("page")


def render_report(
    title: str,
    *,
    description: str,
    tables: Sequence[Table],
    plots: Sequence[Plot],
    data: str = "",
    views: Sequence[Mapping[str, Any]] = (),
) -> str:
    """`views` are those of `browser_view`."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_PAGE), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("report.html.j2").render(
        title=title,
        description=description,
        data=data,
        tables=tables,
        plots=plots,
        views=list(views),
        paper_row=PAPER_ROW,
    )


def as_html(table: Table, outcomes: Sequence[Outcome], description: str) -> str:
    """One table with its learning curves."""
    return render_report(
        table.title, description=description, tables=[table], plots=learning_curves(outcomes, table.title)
    )
