"""A sweep's workload, together with what only its results may read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.source import Source
from models.structs.consensus import Ties, consensus
from orchestrator.results.doubts import doubts
from orchestrator.results.imported_trees import ImportedTrees
from orchestrator.selection.halving import SearchRecord
from orchestrator.spec.conventions import describe_method
from orchestrator.spec.settings import Paper
from orchestrator.workload.workload import Workload, too_long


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
    ties: Ties = "drawn"
    """How its consensus trees break ties."""
    test_sets: Mapping[str, Gold] = field(default_factory=dict, kw_only=True)
    """The other treebanks that `treesweep score` has added, by name."""

    def consensus(self, parses: Sequence[Brackets], split: str, weights: Sequence[float] | None = None) -> Brackets:
        """Return the consensus of several parses of a whole split."""
        return consensus(parses, self.corpus.split(split).sentences, weights, ties=self.ties)

    @cached_property
    def doubts(self) -> list[str]:
        return list(doubts(self))

    @cached_property
    def too_long(self) -> dict[str, tuple[int, int]]:
        """For each row, how many training items are over its limits in the last epoch, and how many it has."""
        by_row = {}
        for name, trials in self.plan.items():
            first_seed = [trial for trial in trials if trial.seed == trials[0].seed and trial.configuration.train]
            counts = [too_long(trial, self.train, trial.epochs) for trial in first_seed]
            by_row[name] = sum(over for over, _ in counts), sum(total for _, total in counts)
        return by_row

    @property
    def paper(self) -> Paper | None:
        """The paper's figures, unless ours are counted another way or are of other configurations."""
        paper = self.spec.paper
        scoring = self.spec.settings.scoring
        if (
            paper
            and paper.convention == scoring.convention
            and (scoring.punctuation == "keep") == (paper.punctuation == "keep")
        ):
            return paper if any(row.name in paper.rows for row in self.spec.configurations) else None
        return None

    def describe_scoring(self) -> str:
        """Name the data and the convention, as every table must, since in LaTeX each stands alone."""
        scoring = self.spec.settings.scoring
        method = describe_method(scoring.convention, scoring.punctuation)
        return f"{self.describe_data()} The figures are corpus F1 on test: {method}."
