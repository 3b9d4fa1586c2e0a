"""The base of every task. The tables, the CSV and MLflow show whatever metrics a task declares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal

import numpy as np
from numpy.typing import NDArray

from orchestrator.results.rows import Numbers, Result, Row, ScoreKey
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Number
from orchestrator.selection.outputs import Output, P, read_predictions, whole_category
from orchestrator.spec.plan import Trial


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str = ""
    format: str = ".1f"
    std: Literal["table", "csv"] | None = "table"
    """Where its deviation over seeds is given: in both the tables and the CSV, in the CSV alone, or in neither."""
    shown: Literal["always", "if any", "never"] = "always"
    """When the task's table has a column for it. The CSV always has."""
    by_category: bool = True
    """Whether that table has a column for each category, or only one for all of them pooled."""
    charted: bool = False
    """Whether MLflow's saved views show it."""
    baseline: "Metric | None" = None
    """The score of a trivial prediction, which the table shows in a last line under that metric's heading."""

    def cell(self, numbers: Numbers, name: str | None = None) -> Number:
        """Pick its value and deviation out of `numbers`, where it may have another `name`."""
        std = numbers.get(f"{name or self.name}_std") if self.std == "table" else None
        return Number(numbers.get(name or self.name), std, self.format)


class Task(ABC, Generic[P]):
    """How one output is scored. A subclass needs only `output`, `title`, `metrics` and `score`."""

    output: Output[P]
    title: str
    metrics: Sequence[Metric]
    modality: str | None = None
    """On objects, tasks of one modality share their lines of `results.csv`. By default it is the output's name."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.whole = whole_category(sweep.corpus)

    @abstractmethod
    def score(self, prediction: P, category: str) -> Numbers:
        """Score one seed's prediction for the test items of a category. A number that cannot be had is left out."""

    def score_whole(self, prediction: P, by_category: Mapping[str, Numbers]) -> Numbers:
        """Score one seed's prediction for the whole test split, given its scores in each category."""
        return self.score(prediction, self.whole)

    def score_together(self, predictions: Sequence[P]) -> Numbers:
        """Return the numbers that no single seed has."""
        return {}

    def count(self, predictions: Mapping[int, P]) -> Mapping[str, Mapping[int, Sequence[int]]]:
        """Return the `Row.counts` of one category, given its predictions by seed."""
        return {}

    def curves(self, trial: Trial) -> Mapping[str, Mapping[int, float]]:
        """Return a trial's scores on dev, by name and then by epoch."""
        return {}

    def refine(self, result: Result) -> Result:
        """Add what needs more than the selected test predictions, such as a flag or another epoch's score."""
        return result

    def notes(self) -> list[str]:
        """Say how the numbers are made, for the foot of the table."""
        return []

    def baseline_heading(self, baseline: Metric) -> str:
        return baseline.heading

    def is_baseline(self, name: str) -> bool:
        """Whether the row of that name is itself the baseline, which then needs no line of its own."""
        return False

    @property
    def is_reported(self) -> bool:
        """Whether it has a table. On objects, `report=` chooses among the built-in tasks."""
        return True

    def items(self, category: str, split: str = "test") -> NDArray[np.int64]:
        """Return the places in the split of a category's items."""
        if category == self.whole:
            return np.arange(len(self.sweep.corpus.captions[split]))
        return self.sweep.corpus.objects[split].rows_of((category,))

    def read(self, epochs: Mapping[Trial, int], split: str) -> dict[int, P]:
        """Read the predictions for a whole split, by seed. A seed that lacks a category has none."""
        seeds = read_predictions(self.sweep, self.output, epochs, split)
        return {seed: pieces[self.whole] for seed, pieces in seeds.items() if self.whole in pieces}

    def rows(self, name: str, seeds: Mapping[int, Mapping[str, P]]) -> list[Row]:
        """Score test predictions, as `read_predictions` gives them: a row for each category, then one for the whole."""
        corpus = self.sweep.corpus
        rows = []
        wholes = {seed: pieces[self.whole] for seed, pieces in seeds.items() if self.whole in pieces}
        for category in corpus.categories:
            keep = corpus.objects["test"].categories == category
            predictions = {seed: pieces[category] for seed, pieces in seeds.items() if category in pieces}
            if not predictions:  # one trial predicts every category
                predictions = {seed: self.output.of_items(wholes[seed], keep, corpus, "test") for seed in wholes}
            scores = {seed: self.score(prediction, category) for seed, prediction in predictions.items()}
            together = self.score_together([*predictions.values()])
            counts = self.count(predictions)
            rows.append(Row(ScoreKey(name, self.output.name, category), scores, together, counts))
        scores = {
            seed: self.score_whole(prediction, {row.key.category: row.by_seed[seed] for row in rows})
            for seed, prediction in wholes.items()
        }
        key = ScoreKey(name, self.output.name, self.whole)
        return [*rows, Row(key, scores, self.score_together([*wholes.values()]))]
