"""`results.tex`: a sweep's tables as they can go into a paper."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data_pipelines.errors import unknown
from models.config import readable
from orchestrator.console import warn
from orchestrator.reports.formats import as_latex
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Table
from orchestrator.spec.settings import Configuration


def _key(heading: str) -> str:
    return re.sub(r"^corpus|[\W_]", "", heading.lower())


def with_columns(table: Table, columns: Sequence[str]) -> Table:
    """Keep the rows' names and the chosen columns, in that order. A table with none of them stays whole."""
    keys = list(map(_key, table.header))
    places = [keys.index(_key(column), 1) for column in columns if _key(column) in keys[1:]]
    if not places:
        return table
    rows = [[row[place] for place in (0, *places)] for row in table.rows]
    return replace(
        table, header=[table.header[place] for place in (0, *places)], rows=[row for row in rows if any(row[1:])]
    )


def _readable(row: Configuration) -> str:
    own_name = row.model.name
    if row.name != own_name and not row.name.startswith(f"{own_name}_"):
        return readable(row.name)
    rest = row.name.removeprefix(own_name).strip("_").replace("_", ", ")
    return row.model.display_name + (f" ({rest})" if rest else "")


def results_tex(sweep: Sweep, tables: Sequence[Table]) -> str:
    settings = sweep.spec.settings
    headings = [heading for table in tables for heading in table.header[1:] if heading]
    for column in settings.latex_columns:
        if _key(column) not in map(_key, headings):
            warn(f"results.tex lacks a column that was asked for: {unknown('column', column, dict.fromkeys(headings))}")
    names = {row.name: _readable(row) for row in sweep.spec.configurations}
    labels = [f"tab:{settings.name}" + (f"-{number}" if number > 1 else "") for number in range(1, len(tables) + 1)]
    chosen = [with_columns(table, settings.latex_columns) for table in tables]
    return "\n".join(as_latex(table, label=label, names=names) for table, label in zip(chosen, labels, strict=True))
