"""`report.html`: the tables, the figures and a tree browser, in one file that works offline."""

import base64
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from orchestrator.reports.formats import PAPER_ROW, written
from orchestrator.reports.plots.plot import Plot
from orchestrator.results.tables import Table

_PAGE = Path(__file__).with_name("page")
# So that the page stays at a few megabytes.
_MOST_TREES = 120_000
_MOST_MODELS = 48
# A span is two letters: these many past its start and its end. None of them needs escaping in JSON.
_FIRST_LETTER = 0x100
View = Mapping[str, Any]
"""One kind of tree in the tree browser."""


def render_report(
    title: str,
    *,
    description: str,
    tables: Sequence[Table],
    plots: Sequence[Plot],
    data: str = "",
    views: Sequence[View] = (),
) -> str:
    """Render the page. `views` come from `browser_view`."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_PAGE), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    content = {"tables": list(map(written, tables)), "plots": plots, "views": list(views), "paper_row": PAPER_ROW}
    return environment.get_template("report.html.j2").render(content, title=title, description=description, data=data)


def _packed(parse: Brackets) -> list[str]:
    letters = (np.column_stack([parse.start, parse.end]) + _FIRST_LETTER).astype("<u4").tobytes().decode("utf-32-le")
    return [letters[2 * first : 2 * end] for first, end in pairwise([0, *parse.counts().cumsum().tolist()])]


def browser_view(
    name: str,
    texts: Sequence[str],
    gold: Gold | None,
    parses: Mapping[str, Brackets],
    *,
    root_counts: bool,
    ids: Sequence[str] = (),
) -> View:
    """Pack one kind of tree for the page, given one test parse for each configuration, and any objects' ids."""
    models = dict(list(parses.items())[:_MOST_MODELS])
    shown = min(len(texts), _MOST_TREES // max(1, len(models)))
    trees = gold.trees[:shown] if gold else [None] * shown
    return {
        "name": name,
        "total": len(texts),
        "rootCounts": root_counts,
        "texts": list(texts[:shown]),
        "ids": list(ids[:shown]),
        "gold": [tree and tree.nodes for tree in trees],
        "models": [[model, _packed(parse)[:shown]] for model, parse in models.items()],
    }
