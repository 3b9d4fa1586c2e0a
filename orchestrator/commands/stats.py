"""`treesweep stats`: Table 1 of Hong et al. (2021), for a set of objects."""

from argparse import Namespace

from data_pipelines.sources.layouts import read_source
from data_pipelines.sources.partit.prepared import is_prepared
from data_pipelines.sources.partit.reader import read_partit
from data_pipelines.sources.source import Source
from orchestrator.console import warn
from orchestrator.reports.analysis import statistics_table
from orchestrator.reports.formats import as_text


def show_statistics(source: Source) -> None:
    assert source.parts
    for problem in source.parts.problems:
        warn(f"{problem.path}: {problem.cause}")
    print(as_text(statistics_table(source)), end="")


def run(arguments: Namespace) -> int:
    show_statistics((read_source if is_prepared(arguments.data) else read_partit)(arguments.data))
    return 0
