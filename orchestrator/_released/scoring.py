"""Adapters for the released scorers of captions and of objects, which are tasks today."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.source import Source
from orchestrator._released.outcomes import Outcome, as_outcome, rows_of
from orchestrator._released.selection import stand_in
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.pipeline import select_and_score
from orchestrator.results.rows import Row, Scored, ScoreKey
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.registry import Tasks, tasks_of, tree_tasks
from orchestrator.results.tasks.trees import CaptionTrees, ObjectTrees, TreeTask
from orchestrator.selection.outputs import ALL, CAPTIONS, PART_TREES, WORD_TREES, read_predictions
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration, ScoringSettings, SweepSettings
from orchestrator.store.layout import Store

_TREES = {output.name: output for output in (PART_TREES, WORD_TREES)}
MODALITIES = tuple(_TREES)


class GivenScorers(CaptionTrees):
    is_reported = False  # so it gets no other selections, which were a step of their own

    def __init__(self, sweep: Sweep, scorers: Mapping[str, Scorer]) -> None:
        super().__init__(sweep)
        self.scorer = lambda split, category: scorers.get(split)


class _UnreportedTrees(ObjectTrees):
    is_reported = False


def _without_baseline(tasks: Tasks) -> Tasks:
    """A stand-in has too little of the data for the baselines. `Review`, which has the real sweep, adds them."""
    for task in tree_tasks(tasks):
        task.baseline = None
    return tasks


def conclude(trials: Sequence[Trial], store: Store, settings: SweepSettings, scorers: Mapping[str, Scorer]) -> Outcome:
    sweep = stand_in(store, settings)
    return as_outcome(select_and_score(sweep, _without_baseline([GivenScorers(sweep, scorers)]), trials))


@dataclass(frozen=True)
class Findings:
    trees: Mapping[str, Brackets] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def predictions(self) -> dict[str, Any]:
        arrays = self.arrays
        vectors = {"retrieval": np.stack([arrays["sentences"], arrays["objects"]], 1)} if "objects" in arrays else {}
        return {**self.trees, **arrays, **vectors}


class Judge:
    def __init__(self, source: Source, scoring: ScoringSettings) -> None:
        self.source, self.scoring, self.categories = source, scoring, source.corpus.categories
        self._tasks = _without_baseline(tasks_of(stand_in(None, SweepSettings(name="judge", scoring=scoring), source)))

    def scorer(self, split: str, modality: str, category: str) -> Scorer | None:
        return next(task for task in tree_tasks(self._tasks) if task.output.name == modality).scorer(split, category)

    def score(self, findings: Mapping[str, Findings]) -> dict[str, float]:
        given, rows = {category: findings[category].predictions() for category in findings}, list[Row]()
        for task in self._tasks:
            pieces = {name: given[name][task.output.name] for name in given if task.output.name in given[name]}
            if len(pieces) == len(self.categories):
                pieces[ALL] = task.output.join([pieces[category] for category in self.categories])
            rows += task.rows("", {1: pieces}) if pieces else []
        return Scored("", 1, rows).flat_summary()

    def with_all(self, findings: Mapping[str, Findings]) -> dict[str, Mapping[str, Brackets]]:
        trees = {category: findings[category].trees for category in findings}
        if len(trees) == len(self.categories):
            in_order = [trees[category] for category in self.categories]
            trees[ALL] = {name: Brackets.concatenate([piece[name] for piece in in_order]) for name in in_order[0]}
        return trees


def tree_outputs(configuration: Configuration) -> dict[str, str]:
    return configuration.model.tree_outputs


def findings_by_seed(workload: Sweep, epochs: dict[Trial, int], split: str) -> dict[int, dict[str, Findings]]:
    seeds: dict[int, dict[str, Findings]] = {}
    for trial, epoch in epochs.items():
        folder, objects = workload.store.trial(trial.id), workload.corpus.objects[split]
        objects, arrays = objects.select(objects.rows_of(trial.test_on)), folder.arrays(epoch, split)
        trees = {name: folder.trees(epoch, split, stored) for name, stored in tree_outputs(trial.configuration).items()}
        for category in trial.test_on or workload.corpus.categories:
            keep = objects.categories == category
            seeds.setdefault(trial.seed, {})[category] = Findings(
                {name: parse.of_sentences(keep) for name, parse in trees.items()},
                {name: arrays[name][keep.repeat(objects.counts) if name == "clusters" else keep] for name in arrays},
            )
    return dict(sorted(seeds.items()))


def conclude_objects(workload: Sweep, trials: Sequence[Trial], judge: Judge) -> Outcome:
    sweep = stand_in(workload.store, workload.spec.settings.model_copy(update={"scoring": judge.scoring}), judge.source)
    trees = [_UnreportedTrees(sweep, output) for output in _TREES.values()]
    return as_outcome(select_and_score(sweep, _without_baseline([*trees, *tasks_of(sweep)[len(trees) :]]), trials))


@dataclass(frozen=True)
class Panel:
    modality: str
    store: Store
    categories: tuple[str, ...]
    scorer: Scorer | None
    figures: Callable[[Brackets], dict[str, float]]
    prefix: str = ""
    f1: str = "f1"
    dev_curve: str = "dev_f1_by_epoch"

    def parses(self, epochs: Mapping[Trial, int], split: str) -> dict[int, Brackets]:
        workload: Any = SimpleNamespace(store=self.store, corpus=SimpleNamespace(categories=self.categories))
        seeds, whole = (
            read_predictions(workload, _TREES[self.modality], epochs, split),
            ALL if self.categories else CAPTIONS,
        )
        return {seed: pieces[whole] for seed, pieces in seeds.items() if whole in pieces}

    def file_name(self, stem: str, split: str) -> str:
        return f"{stem}.{split}{'.vision' if self.modality == 'vision' else ''}.txt"


class PanelTask(TreeTask):
    """A panel, as the task that today's functions take."""

    def __init__(self, panel: Panel, sweep: Sweep | None = None) -> None:
        super().__init__(sweep or stand_in(panel.store, SweepSettings(name="panel")))
        self.panel, self.output, self.whole = panel, _TREES[panel.modality], ALL if panel.prefix else CAPTIONS
        self.f1, self.dev_curve = panel.f1.removeprefix(panel.prefix), panel.dev_curve
        self.scorer = lambda split, category: panel.scorer
        self.baseline = None

    def read(self, epochs: Mapping[Trial, int], split: str) -> dict[int, Brackets]:
        return self.panel.parses(epochs, split)

    def rows(self, name: str, seeds: Mapping[int, Mapping[str, Brackets]]) -> list[Row]:
        parses = {seed: pieces[self.whole] for seed, pieces in seeds.items()}
        rows = rows_of(name, {}, ((seed, self.panel.figures(parse)) for seed, parse in parses.items()))
        whole = rows.pop(key := ScoreKey(name, self.output.name, self.whole), Row(key))
        return [*rows.values(), whole.adding(self.score_together([*parses.values()]))]


def caption_scorers(source: Source, scoring: ScoringSettings) -> dict[str, Scorer]:
    drop = scoring.punctuation == "drop"
    return {split: Scorer(gold, scoring.convention, drop_punctuation=drop) for split, gold in source.gold.items()}


def caption_panel(store: Store, test: Scorer | None) -> Panel:
    return Panel("language", store, (), test, lambda parse: test.score(parse).figures() if test else {})


def object_panels(workload: Sweep, judge: Judge) -> list[Panel]:
    kinds = workload.corpus.objects["test"].categories

    def figures(modality: str, parse: Brackets) -> dict[str, float]:
        return judge.score({name: Findings({modality: parse.of_sentences(kinds == name)}) for name in judge.categories})

    def panel(name: str) -> Panel:
        names = f"{name}_{ALL}_", f"{name}_{ALL}_corpus_f1", f"{name}_dev_f1_by_epoch"
        scorer = judge.scorer("test", name, ALL)
        return Panel(name, workload.store, judge.categories, scorer, partial(figures, name), *names)

    return [panel(name) for name in MODALITIES if name in workload.spec.settings.report]


def panels_of(workload: Sweep) -> list[Panel]:
    source, scoring = workload.source, workload.spec.settings.scoring
    if source.parts:
        return object_panels(workload, Judge(source, scoring))
    return [caption_panel(workload.store, caption_scorers(source, scoring).get("test"))]
