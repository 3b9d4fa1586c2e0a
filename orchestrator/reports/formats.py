"""A table as plain text, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.results.tables import Number, Table

PAPER_ROW, ABSENT, MARK = "  (paper's)", "-", "*"
UNDER_BASELINE, OUTSIDE_TEXT = "†", "(+text)"
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "\n": " ",
}


def cell_text(cell: str | Number) -> str:
    if isinstance(cell, str):
        return cell
    if cell.value is None:
        return ABSENT
    if cell.format == "mark":
        return MARK if cell.value else ""
    if cell.format == "lead":
        return f"{cell.value:+z.1f}{UNDER_BASELINE if cell.value <= 0 else ''}"
    return " ± ".join(format(part, cell.format) for part in (cell.value, cell.std) if part is not None)


def written(table: Table) -> Table:
    """Return the table with its numbers as text."""
    return replace(table, rows=[list(map(cell_text, row)) for row in table.rows])


def as_text(table: Table) -> str:
    widths = [max(map(len, map(cell_text, column))) for column in zip(table.header, *table.rows, strict=True)]

    def line(cells: Sequence[str | Number]) -> str:
        first, *rest = map(cell_text, cells)
        return "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()

    rule = ["-" * width for width in widths]
    return as_lines([table.title, "", *map(line, [table.header, rule, *table.rows]), "", *table.notes])


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        # An underscore within a word is no markup.
        return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.replace("\n", " "))

    def line(cells: Sequence[str | Number]) -> str:
        return f"| {' | '.join(map(escape, map(cell_text, cells)))} |"

    rule = "|:--|" + "--:|" * (len(table.header) - 1)
    notes = [f"- {escape(note)}" for note in table.notes]
    return as_lines([f"**{escape(table.title)}**", "", line(table.header), rule, *map(line, table.rows), "", *notes])


def as_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(cells: Sequence[str | Number]) -> str:
        return " & ".join(map(escape, map(cell_text, cells))) + r" \\"

    lines = [
        r"\begin{table*}\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\hline", line(table.header), r"\hline", *map(line, table.rows), r"\hline"),
        r"\end{tabular}",
        rf"\caption{{{escape(' '.join([table.title + '.', *table.notes]))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def as_lines(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def as_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            return f"'{value}"  # or a spreadsheet would run it
        return round(value, 4) if isinstance(value, float) else value

    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns or list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    return buffer.getvalue()
