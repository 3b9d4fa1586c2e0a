"""A table as plain text, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.results.tables import Detail, Number, Table

PAPER_ROW = "  (paper's)"
ABSENT = "-"
MARK = "*"
UNDER_BASELINE = "†"
FLAGGED = "(!)"
OUTSIDE_TEXT = "(+text)"
READS_PUNCTUATION = "(+punct)"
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
    "\r": " ",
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
    notes = [note for note in table.notes if not isinstance(note, Detail)]
    return as_lines([table.title, "", *map(line, [table.header, rule, *table.rows]), *([""] if notes else []), *notes])


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        # An underscore within a word is no markup.
        return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.replace("\n", " "))

    def line(cells: Sequence[str | Number]) -> str:
        return f"| {' | '.join(map(escape, map(cell_text, cells)))} |"

    rule = "|:--|" + "--:|" * (len(table.header) - 1)
    notes = [f"- {escape(note)}" for note in table.notes]
    return as_lines([f"**{escape(table.title)}**", "", line(table.header), rule, *map(line, table.rows), "", *notes])


def as_latex(table: Table, *, label: str = "", names: Mapping[str, str] = {}) -> str:
    """Write a table for a paper, which needs booktabs and graphicx. `names` has a readable name for some rows."""

    def escape(text: str) -> str:
        # After a line break, LaTeX would take [ for an argument.
        return re.sub(r"^\[", "{[}", text.translate(str.maketrans(_LATEX)))

    def line(cells: Sequence[str | Number]) -> str:
        return " & ".join(map(escape, map(cell_text, cells))) + r" \\"

    def row(cells: Sequence[str | Number]) -> str:
        name, space, marks = cell_text(cells[0]).partition(" ")
        return (r"\quad" if cells[0] == PAPER_ROW else "") + line([names.get(name, name) + space + marks, *cells[1:]])

    label = re.sub(r"[^A-Za-z0-9:.-]", "-", label)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}[tp]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape(table.title)}.}}" + (rf"\label{{{label}}}" if label else ""),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", line(table.header), r"\midrule", *map(row, table.rows), r"\bottomrule"),
        r"\end{tabular}}",
        r"\par\smallskip\begin{minipage}{\linewidth}\scriptsize",
        *map(escape, table.notes),
        r"\end{minipage}",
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
