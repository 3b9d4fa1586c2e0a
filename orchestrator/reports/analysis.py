"""The table of the analysis that a grid asks for, with the paper's rows."""

from dataclasses import replace

from orchestrator.reports.formats import PAPER_ROW
from orchestrator.results.analysis.agreement import agreement_table
from orchestrator.results.analysis.concreteness import concreteness_table
from orchestrator.results.analysis.replacement import replacement_table
from orchestrator.results.analysis.study import Study
from orchestrator.results.tables import Table

_TABLES = {"agreement": agreement_table, "concreteness": concreteness_table, "replacement": replacement_table}


def analysis_table(study: Study) -> Table | None:
    settings = study.sweep.spec.settings
    if not (kind := settings.analysis.kind):
        return None
    table, paper = _TABLES[kind](study), settings.analysis.paper
    rows, notes = list(table.rows), list(table.notes)
    if paper.rows and (paper.convention, "keep") == (settings.scoring.convention, settings.scoring.punctuation):
        for name, *figures in paper.rows:
            cells = [*figures, *[""] * len(table.header)][: len(table.header) - 1]
            # Under our row of that name, if there is just one.
            if len(places := [place for place, row in enumerate(rows) if row[0] == name]) == 1:
                rows.insert(places[0] + 1, [PAPER_ROW, *cells])
            else:
                rows.append([f"{PAPER_ROW.strip()} {name}", *cells])
        notes.append(f"The paper's figures, not measured here: {paper.source}.")
    return replace(table, title=f"{study.sweep.title}: {table.title}", rows=rows, notes=notes)
