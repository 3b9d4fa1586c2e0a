"""The tables that set rows against each other: image controls, rules of selection, and `compare`."""

from collections.abc import Iterator, Sequence

from data_pipelines.errors import shorten
from orchestrator.evaluation.bootstrap import LEVEL, MOST_SEEDS, POWER, RESAMPLES
from orchestrator.reports.formats import ABSENT, as_markdown, as_text, written
from orchestrator.reports.search import search_table
from orchestrator.results.compare import Comparison
from orchestrator.results.differences import Breakdown, Contrast
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.rows import Result
from orchestrator.results.tables import Detail, Number, Table
from orchestrator.results.tasks.registry import reported_trees
from orchestrator.results.tasks.task import Metric
from orchestrator.results.tasks.trees import OTHER_SELECTIONS, TreeTask


def contrast_cells(contrast: Contrast) -> list[str | Number]:
    difference = contrast.difference
    name = contrast.real.key.configuration
    sides = [Metric(contrast.task.f1).cell(row.summary) for row in (contrast.real, contrast.control)]
    interval = difference.interval if contrast.has_interval else ABSENT
    is_real = contrast.has_interval and difference.is_real
    effect = "cannot tell" if not is_real else "help" if difference.value > 0 else "harm"
    return [name, contrast.images, *sides, Number(difference.value, format="+z.1f"), interval, effect]


def controls_table(contrasts: Sequence[Contrast], title: str, method: str) -> Table | None:
    header = ["config", "control", "real F1", "control F1", "difference", f"{LEVEL:.0%} interval", "real images"]
    note = (
        "Shuffled gives each training sentence another's image, and random replaces each image with noise. "
        "Each interval stands alone, from a bootstrap over seeds and sentences."
    )
    return Table(f"{title}: controls", header, [*map(contrast_cells, contrasts)], [method, note]) if contrasts else None


def selection_table(results: Sequence[Result], task: TreeTask, title: str, method: str) -> Table | None:
    """Set the rules of selection side by side, unless there was nothing to select among."""
    metrics = OTHER_SELECTIONS
    rows: list[list[str | Number]] = []
    for result in results:
        numbers = result.row(task.output.name, task.whole).summary
        if "last_epoch_f1" in numbers and result.finished[0].trial.epochs > 1:
            rows.append([result.name, *(metric.cell(numbers) for metric in metrics)])
    rules = {result.selected_by for result in results if result.configuration.train}
    used = "agreement" if rules == {"agreement"} else "the rule of the first table"
    note = (
        "Each column is the test F1 under one rule for selecting checkpoints. The oracle reads dev gold, so it is not "
        f"unsupervised. The gap is its lead over {used}."
    )
    header = ["config", *(metric.heading for metric in metrics)]
    return Table(f"{title}: selection", header, rows, [method, note]) if rows else None


def comparison_tables(results: SweepResults) -> Iterator[Table]:
    sweep = results.sweep
    method = Detail(results.sweep.describe_scoring())
    for task in reported_trees(results.tasks):
        title = sweep.title + (f", {task.output.name}" if sweep.corpus.objects else "")
        controls = controls_table([contrast for contrast in results.contrasts if contrast.task is task], title, method)
        yield from filter(None, [controls, selection_table(results.configs, task, title, method)])
    if sweep.search:
        yield search_table(sweep, sweep.search)


class ComparisonReport(Comparison):
    """A comparison that prints as a table, with its conclusion in words."""

    def __str__(self) -> str:
        return "\n".join([as_text(self.table()), *self._examples()])

    def _examples(self) -> Iterator[str]:
        wins = zip("AB", self.examples.patterns, self.examples.sentences, strict=True) if self.examples else ()
        for side, patterns, sentences in wins:
            rows = [
                [name, f"{spans:,}", f"{a:.0f}", f"{b:.0f}", shorten(words, 50)]
                for name, spans, a, b, words in patterns
            ]
            lines = [
                f"Sentence {won.number}, with F1 {won.f1_a:.0f} for A and {won.f1_b:.0f} for B\n"
                + "\n".join(f"  {name:4} {tree}" for name, tree in zip(("gold", "A", "B"), won.trees, strict=True))
                for won in sentences
            ]
            yield as_text(
                Table(f"Where {side} wins", ["gold spans", "count", "A's recall", "B's recall", "example"], rows, lines)
            )

    def _repr_markdown_(self) -> str:
        return as_markdown(self.table())

    def _conclusions(self) -> Iterator[str]:
        difference = self.difference
        aim = f"find a true difference of this size {POWER:.0%} of the time"
        if lone := [name for name, seeds in zip((self.first, self.second), self.seeds, strict=True) if seeds == 1]:
            side = "above" if difference.low > 0 else "below" if difference.high < 0 else "not told from"
            left_out = f"what other seeds of {' and '.join(lone)} would do, since there is only one seed or file"
            yield f"These trees of A are {side} B's. The interval leaves out {left_out}."
            return
        if difference.is_real:
            yield f"{self.first if difference.value > 0 else self.second} is better: the interval leaves out zero."
        else:
            yield "The two cannot be told apart: the interval holds zero."
        if difference.seeds_needed is None:
            yield f"Not even {MOST_SEEDS:,} seeds would {aim}: it is within the noise of so few test sentences."
        else:
            yield f"{difference.seeds_needed} seeds on each side would {aim}."

    def _cells(self, breakdown: Breakdown) -> list[str | Number]:
        difference = breakdown.difference
        units = "parts" if self.modality == "vision" else "words"
        names = {"all": "F1", "label": f"{breakdown.part} recall", "length": f"F1, {breakdown.part} {units}"}
        sides = [Number(breakdown.first), Number(breakdown.second), Number(difference.value, format="+z.1f")]
        p = "<0.001" if difference.p < 0.001 else f"{difference.p:.3f}"
        return [names[breakdown.kind], Number(breakdown.sentences, format=","), *sides, difference.interval, p]

    def table(self) -> Table:
        seeds = f"{self.seeds[0]} paired seeds" if self.paired else "{} and {} seeds".format(*self.seeds)
        how = f"The intervals come from {RESAMPLES:,} resamples of {seeds} and of the sentences."
        how += " The rows under the first have no correction for multiple comparisons."
        notes = [*self._conclusions(), self.method, how]
        header = ["", "sentences", "A", "B", "A - B", f"{LEVEL:.0%} interval", "p"]
        title = f"A: {self.first}, B: {self.second}" + (", on parts" if self.modality == "vision" else "")
        return written(Table(title, header, list(map(self._cells, self.breakdowns)), notes))
