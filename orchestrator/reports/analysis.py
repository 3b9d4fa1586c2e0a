"""The tables of the papers' analyses: the one that a grid asks for, and the statistics of a set of objects."""

from dataclasses import replace

from data_pipelines.sources.partit.statistics import statistics
from data_pipelines.sources.source import Source
from orchestrator.reports.formats import PAPER_ROW
from orchestrator.reports.notes import paper_note
from orchestrator.results.analysis.agreement import agreement_table
from orchestrator.results.analysis.concreteness import concreteness_table
from orchestrator.results.analysis.replacement import replacement_table
from orchestrator.results.analysis.study import Study
from orchestrator.results.tables import Number, Table

_TABLES = {"agreement": agreement_table, "concreteness": concreteness_table, "replacement": replacement_table}


def analysis_table(study: Study) -> Table | None:
    settings = study.sweep.spec.settings
    kind = settings.analysis.kind
    if not kind:
        return None
    table = _TABLES[kind](study)
    paper = settings.analysis.paper
    rows = list(table.rows)
    notes = list(table.notes)
    if paper.rows and (paper.convention, "keep") == (settings.scoring.convention, settings.scoring.punctuation):
        for name, *figures in paper.rows:
            cells = [*figures, *[""] * len(table.header)][: len(table.header) - 1]
            # Under our row of that name, if there is just one.
            places = [place for place, row in enumerate(rows) if row[0] == name]
            if len(places) == 1:
                rows.insert(places[0] + 1, [PAPER_ROW, *cells])
            else:
                rows.append([f"{PAPER_ROW.strip()} {name}", *cells])
        notes.append(paper_note(paper.source))
    return replace(table, title=f"{study.sweep.title}: {table.title}", rows=rows, notes=notes)


def statistics_table(source: Source) -> Table:
    assert source.parts
    columns = statistics(source)
    rows = list[list[str | Number]]()
    for name in columns["all"]:
        rows.append([name, *(Number(column[name], format=",.10g") for column in columns.values())])
    notes = [
        "Over train, dev and test, and the parts that have an image.",
        "Gold trees have no labels, so a rule is told by the types of part under each child, unlike the paper's.",
        *(f"{effect.capitalize()}: {count:,}." for effect, count in source.parts.counts().items()),
    ]
    return Table(f"Statistics of {source.corpus.name}", ["", *columns], rows, notes)
