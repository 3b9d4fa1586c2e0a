"""Table 1 of Hong et al. (2021): the statistics of a set of objects."""

from data_pipelines.partit.statistics import statistics
from data_pipelines.source import Source
from orchestrator.results.tables import Number, Table


def statistics_table(source: Source) -> Table:
    assert source.parts
    columns, rows = statistics(source), list[list[str | Number]]()
    for name in columns["all"]:
        rows.append([name, *(Number(column[name], format=",.10g") for column in columns.values())])
    notes = [
        "Over train, dev and test, and the parts that have an image.",
        "Gold trees have no labels, so a rule is told by the types of part under each child, unlike the paper's.",
        *(f"{effect.capitalize()}: {count:,}." for effect, count in source.parts.counts().items()),
    ]
    return Table(f"Statistics of {source.corpus.name}", ["", *columns], rows, notes)
