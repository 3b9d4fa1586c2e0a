"""`report.html`: the tables, the figures and a tree browser, in one file that works offline."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from orchestrator.reports.formats import PAPER_ROW, written
from orchestrator.reports.plots.plot import Plot
from orchestrator.reports.tree_browser import View
from orchestrator.results.tables import Table

_PAGE = Path(__file__).with_name("page")


def page_templates() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.FileSystemLoader(_PAGE), autoescape=True)


def render_report(
    title: str,
    *,
    description: str,
    tables: Sequence[Table],
    plots: Sequence[Plot],
    data: str = "",
    views: Sequence[View] = (),
    commands: Sequence[str] = (),
) -> str:
    """Render the page. `views` come from `browser_view`."""
    environment = page_templates()
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    content = {"tables": list(map(written, tables)), "plots": plots, "views": list(views), "paper_row": PAPER_ROW}
    about = {"title": title, "description": description, "data": data, "commands": commands}
    return environment.get_template("report.html.j2").render(content | about)
