"""A table in each of its formats."""

import csv
import io

from orchestrator.reports.formats import as_csv, as_latex, as_markdown, written
from orchestrator.reports.html import render_report
from orchestrator.results.tables import Number, Table


def test_users_text_stays_text():
    text = r"<script>50% & more_ | \input{x} $"
    table = Table(text, ["config"], [[text]], [text])
    assert "<script>" not in render_report(text, description=text, tables=[table], plots=[])
    assert as_markdown(table).count(r"\<script\>50% \& more\_ \| \\input{x} \$") == 3
    assert as_latex(table).count(r"50\% \& more\_ \textbar{} \textbackslash{}input\{x\} \$") == 3
    assert list(csv.reader(io.StringIO(as_csv([{"a": "=1+1", "b": 'x,"y', "c": -1.0}]))))[1] == [
        "'=1+1",
        'x,"y',
        "-1.0",
    ]


def test_a_number_becomes_text_only_as_it_is_written():
    cells = [
        Number(1.25, 0.05),
        Number(),
        Number(-0.01, format="+z.1f"),
        Number(1, format="mark"),
        Number(0, format="mark"),
    ]
    table = Table("title", list("abcdef"), [["name", *cells]], [])
    assert written(table).rows == [["name", "1.2 ± 0.1", "-", "+0.0", "*", ""]]
    assert r"name & 1.2 $\pm$ 0.1 & - & +0.0 & * &  \\" in as_latex(table)
