"""A sweep's workload, together with what only its results may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from data_pipelines.source import Source
from orchestrator.results.imported_trees import ImportedTrees
from orchestrator.selection.halving import SearchRecord
from orchestrator.workload.workload import Workload


@dataclass(frozen=True)
class Sweep(Workload):
    source: Source
    """The data set, with its gold."""
    norms: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Ratings of concreteness, by the name of their file and then by word."""
    imported: Mapping[str, ImportedTrees] = field(default_factory=dict)
    """The trees that `trees=` gave, by the name of their row."""
    search: SearchRecord | None = None
    """The record of the search that left these configurations, if there was one."""
