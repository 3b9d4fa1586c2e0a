"""A table as plain text, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from orchestrator.results.table import Table

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "\n": " ",
}


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        return "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]).rstrip()

    rule = ["-" * width for width in widths]
    return as_lines([table.title, "", *map(line, [table.header, rule, *table.rows]), "", *table.notes])


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        # An underscore within a word is no markup.
        return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.replace("\n", " "))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    rule = "|:--|" + "--:|" * (len(table.header) - 1)
    notes = [f"- {escape(note)}" for note in table.notes]
    return (
        "\n".join([f"**{escape(table.title)}**", "", line(table.header), rule, *map(line, table.rows), "", *notes])
        + "\n"
    )


def as_latex(table: Table) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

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
