"""The tasks that score trees. To add a column, add a `Metric` to `_OF_ALL_TREES`, and its value in `TreeTask.score`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import product

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from orchestrator.evaluation.labels import labels_to_show, labels_to_store
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.baselines import baseline_parses
from orchestrator.results.other_test_sets import OtherTestSet
from orchestrator.results.rows import Numbers, Result, Row
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Detail
from orchestrator.results.tasks.objects import ObjectTask
from orchestrator.results.tasks.task import Metric, Task
from orchestrator.selection.agreement import self_f1
from orchestrator.selection.outputs import PART_TREES, WORD_TREES, Trees
from orchestrator.spec.conventions import describe_method
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import DEV_LIKELIHOOD

_SELF_F1 = Metric("self_f1", "self-F1", std=None, by_category=False, charted=True)
_BASELINE = Metric("baseline_f1", std=None)
OTHER_SELECTIONS = (
    Metric("agreement_f1", "agreement", std=None, shown="never"),
    Metric("last_epoch_f1", "last epoch", std=None, shown="never"),
    Metric("likelihood_f1", "dev likelihood", std=None, shown="never"),
    Metric("oracle_f1", "oracle", std=None, shown="never"),
    Metric("oracle_gap", "gap", "+z.1f", std=None, shown="never"),
)
_OF_ALL_TREES = (
    Metric("consensus_f1", "consensus", std=None, shown="if any", by_category=False),
    *OTHER_SELECTIONS,
    Metric("members_f1", std=None, shown="never"),
    Metric("over_baseline", "vs baseline", "lead", std=None, shown="if any", by_category=False),
    Metric("beats_baseline", std=None, shown="never"),
    Metric("may_be_best", "best", "mark", std=None, shown="if any", by_category=False),
)


class TreeTask(Task[Brackets]):
    """Trees of any kind. They also get a consensus, other selections, and comparisons between rows."""

    f1: str
    """The name of its corpus F1."""
    dev_curve: str

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        self.scoring = sweep.spec.settings.scoring
        self.scorer: Callable[[str, str], Scorer | None] = cache(self._scorer)
        self.method = describe_method(self.scoring.convention, self.scoring.punctuation)

    def gold(self, split: str) -> Gold | None:
        return self.sweep.source.all_gold().get(f"{split}-vision" if self.output == PART_TREES else split)

    @cached_property
    def labels(self) -> list[str]:
        return labels_to_store(self.scoring.labels, self.gold("test"))

    def _scored_gold(self, split: str, category: str) -> Gold | None:
        return self.gold(split)

    def _scorer(self, split: str, category: str, max_length: int | None = None) -> Scorer | None:
        gold = self._scored_gold(split, category)
        if not gold:
            return None
        punctuation = self.scoring.punctuation if self.output == WORD_TREES else "keep"
        convention = self.scoring.convention
        scorer = Scorer(gold, convention, punctuation=punctuation, labels=self.labels, max_length=max_length)
        return scorer if scorer.sentences else None

    @property
    def test_scorer(self) -> Scorer | None:
        """The scorer of the whole test split, or None if that has no gold tree."""
        return self.scorer("test", self.whole)

    def score(self, prediction: Brackets, category: str) -> Numbers:
        scorer = self.scorer("test", category)
        if not scorer:
            return {}
        scores = scorer.score(prediction).figures()
        return {self.f1: scores.pop("f1"), **scores}

    @cached_property
    def baseline(self) -> tuple[str, dict[str, float]] | None:
        """The name of the baseline with the best test F1, and that F1 by category. None if test has no gold."""
        scorer = self.test_scorer
        if not scorer:
            return None
        parses = baseline_parses(self.sweep, self.output.name, self.sweep.imported)
        name, parse = max(parses, key=lambda pair: scorer.corpus_f1(pair[1]))
        rows = super().rows(name, {1: {self.whole: parse}})
        return name, {row.key.category: row.summary[self.f1] for row in rows if self.f1 in row.summary}

    def baseline_heading(self, baseline: Metric) -> str:
        return f"(baseline: {self.baseline[0]})" if self.baseline else ""

    def is_baseline(self, name: str) -> bool:
        return self.baseline is not None and self.baseline[0] == name

    def beside_baseline(self, row: Row) -> Row:
        if row.key.output != self.output.name or self.f1 not in row.summary or not self.baseline:
            return row
        floor = self.baseline[1][row.key.category]
        lead = round(row.summary[self.f1] - floor, 9)  # the baseline must not beat itself by rounding
        return row.adding({_BASELINE.name: floor, "over_baseline": lead, "beats_baseline": int(lead > 0)})

    def rows(self, name: str, seeds: Mapping[int, Mapping[str, Brackets]]) -> list[Row]:
        return list(map(self.beside_baseline, super().rows(name, seeds)))

    def score_together(self, predictions: Sequence[Brackets]) -> Numbers:
        agreement = self_f1(predictions, self.scoring.convention)
        return {} if agreement is None else {"self_f1": agreement}

    def dev_scores(self, trial: Trial, epoch: int) -> Numbers:
        dev = self.scorer("dev", trial.category or self.whole)
        if not dev:
            return {}
        return {self.dev_curve: dev.corpus_f1(self.output.read(self.sweep.store, trial, epoch, "dev"))}

    def curves(self, trial: Trial) -> Mapping[str, Mapping[int, float]]:
        scores = [self.dev_scores(trial, epoch) for epoch in range(trial.epochs + 1)]
        return {name: {epoch: numbers[name] for epoch, numbers in enumerate(scores)} for name in scores[0]}


def _metrics_of(test_set: OtherTestSet) -> tuple[Metric, Metric]:
    baseline = Metric(test_set.metric("baseline_f1"), std=None)
    return (
        Metric(test_set.metric("f1"), f"{test_set.name} F1", charted=True, baseline=baseline),
        Metric(test_set.metric("sentence_f1"), shown="never"),
    )


class CaptionTrees(TreeTask):
    output = WORD_TREES
    title = ""
    f1 = "f1"
    dev_curve = "dev_f1_by_epoch"

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        both = self.scoring.convention == "pcfg"  # the papers of that convention give both kinds of F1
        labels = labels_to_show(self.scoring.labels, self.gold("test"))
        short = self.scoring.short
        self.test_sets = {name: OtherTestSet(sweep, name, gold) for name, gold in sweep.test_sets.items()}
        self.metrics = (
            *(Metric(label.lower(), label, std="csv") for label in labels),
            *(Metric(label.lower(), std="csv", shown="never") for label in self.labels if label not in labels),
            Metric("f1", "corpus F1" if both else "F1", charted=True, baseline=_BASELINE),
            Metric("sentence_f1", "sentence F1", shown="always" if both else "never"),
            *([Metric("short_f1", f"F1 to {short}", std="csv", shown="if any")] if short else []),
            *(metric for test_set in self.test_sets.values() for metric in _metrics_of(test_set)),
            Metric("perplexity", "dev PPL", std="csv", shown="if any"),
            _SELF_F1,
            Metric("untrained_f1", "untrained", std=None, by_category=False),
            Metric("dev_f1", std=None, shown="never"),
            Metric("dev_self_f1", std=None, shown="never"),
            *_OF_ALL_TREES,
        )

    @cached_property
    def _short_scorer(self) -> Scorer | None:
        return self._scorer("test", self.whole, self.scoring.short) if self.scoring.short else None

    def score(self, prediction: Brackets, category: str) -> Numbers:
        short = {"short_f1": self._short_scorer.corpus_f1(prediction)} if self._short_scorer else {}
        return {**super().score(prediction, category), **short}

    def refine(self, result: Result) -> Result:
        row = result.row()
        by_seed = {seed: dict(scores) for seed, scores in row.by_seed.items()}
        if self.test_scorer and result.configuration.train:
            for seed, parse in self.read(dict.fromkeys(result.epochs, 0), "test").items():
                by_seed[seed]["untrained_f1"] = self.test_scorer.corpus_f1(parse)
        for done in (done for done in result.finished if self.dev_curve in done.curves):
            by_seed[done.trial.seed]["dev_f1"] = done.curves[self.dev_curve][done.epoch]
        for done in (done for done in result.finished if done.epoch in done.curves.get(DEV_LIKELIHOOD, ())):
            by_seed[done.trial.seed]["perplexity"] = math.exp(min(-done.curves[DEV_LIKELIHOOD][done.epoch], 700))
        for test_set, done in product(self.test_sets.values(), result.finished):
            by_seed[done.trial.seed] |= test_set.score(done)
        together = {test_set.metric("baseline_f1"): test_set.baseline[1] for test_set in self.test_sets.values()}
        dev = self_f1([*self.read(result.epochs, "dev").values()], self.scoring.convention)
        together |= {} if dev is None else {"dev_self_f1": dev}
        return result.with_row(replace(row, by_seed=by_seed).adding(together))

    def baseline_heading(self, baseline: Metric) -> str:
        for name, test_set in self.test_sets.items():
            if baseline.name == test_set.metric("baseline_f1"):
                return f"(baseline: {test_set.baseline[0]}, on {name})"
        return super().baseline_heading(baseline)

    def notes(self) -> list[str]:
        most = self.scoring.short
        scorers = ((split, gold, self.scorer(split, self.whole)) for split, gold in self.sweep.source.gold.items())
        return [
            f"F1 and each label's recall are on test: {self.method}.",
            "Self-F1 is the F1 between the seeds' trees, and ± is the standard deviation over seeds (n-1).",
            *(
                (str if split == "test" or scorer.left_out else Detail)(
                    f"Gold, {split}: {gold.source}; {scorer.describe()}."
                )
                for split, gold, scorer in scorers
                if scorer
            ),
            *(
                Detail(f"F1 to {most} is the corpus F1 of the {short.sentences:,} sentences of at most {most} words.")
                for short in filter(None, [self._short_scorer])
            ),
            *(
                f"{name} F1 is the corpus F1 of the same checkpoints on {other.gold.source}: {other.scorer.describe()}."
                for name, other in self.test_sets.items()
            ),
        ]


class ObjectTrees(TreeTask, ObjectTask[Brackets]):
    """The trees of objects' parts, or those of their descriptions."""

    f1 = "corpus_f1"
    metrics = (
        Metric("corpus_f1", "C", charted=True, baseline=_BASELINE),
        Metric("sentence_f1", "I"),
        _SELF_F1,
        *_OF_ALL_TREES,
    )

    def __init__(self, sweep: Sweep, output: Trees) -> None:
        super().__init__(sweep)
        self.output = output
        self.title = f"{output.name} F1"
        self.dev_curve = f"{output.name}_dev_f1_by_epoch"

    def _scored_gold(self, split: str, category: str) -> Gold | None:
        gold = self.gold(split)
        scored = self.scored[split]
        trees = [gold.trees[n] if gold and scored[n] else None for n in self.items(category, split)]
        return Gold(trees, self.output.name) if any(trees) else None

    def notes(self) -> list[str]:
        nouns = ("objects", "parts") if self.output == PART_TREES else ()
        scorer = self.test_scorer
        gold = f"Gold, {self.output.name}: {scorer.describe(*nouns) if scorer else 'none'}."
        return [
            f"C is corpus F1, and I is the mean of each item's F1: {self.method}.",
            gold if scorer and scorer.left_out else Detail(gold),
        ]
