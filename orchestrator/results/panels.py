"""One thing that is parsed and scored: the captions, or an object set's sentences or parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from data_pipelines.brackets import Brackets
from data_pipelines.source import Source
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.objects.judge import ALL, MODALITIES, Findings, Judge
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import ScoringSettings
from orchestrator.store.layout import Store


@dataclass(frozen=True)
class Panel:
    modality: str
    store: Store
    categories: tuple[str, ...]
    scorer: Scorer | None
    """Of the whole test split."""
    figures: Callable[[Brackets], dict[str, float]]
    """Those of a parse of the whole test split, under their names in a summary."""
    prefix: str = ""
    """Of the names of its figures."""
    f1: str = "f1"
    dev_curve: str = "dev_f1_by_epoch"

    def parses(self, epochs: Mapping[Trial, int], split: str) -> dict[int, Brackets]:
        """Of the whole split, by seed. A seed that lacks a category has none."""
        pieces: dict[int, dict[str | None, Brackets]] = {}
        for trial, epoch in epochs.items():
            if output := trial.configuration.model.tree_outputs.get(self.modality):
                pieces.setdefault(trial.seed, {})[trial.category] = self.store.trial(trial.id).trees(
                    epoch, split, output
                )
        return {
            seed: own[None] if None in own else Brackets.concatenate([own[name] for name in self.categories])
            for seed, own in sorted(pieces.items())
            if None in own or len(own) == len(self.categories)
        }

    def file_name(self, stem: str, split: str) -> str:
        return f"{stem}.{split}{'.vision' if self.modality == 'vision' else ''}.txt"


def caption_scorers(source: Source, scoring: ScoringSettings) -> dict[str, Scorer]:
    drop = scoring.punctuation == "drop"
    return {split: Scorer(gold, scoring.convention, drop_punctuation=drop) for split, gold in source.gold.items()}


def caption_panel(store: Store, test: Scorer | None) -> Panel:
    return Panel("language", store, (), test, lambda parse: test.score(parse).figures() if test else {})


def object_panels(sweep: Sweep, judge: Judge) -> list[Panel]:
    kinds = sweep.corpus.objects["test"].categories

    def figures(modality: str, parse: Brackets) -> dict[str, float]:
        return judge.score({name: Findings({modality: parse.of_sentences(kinds == name)}) for name in judge.categories})

    return [
        Panel(
            modality,
            sweep.store,
            judge.categories,
            judge.scorer("test", modality, ALL),
            partial(figures, modality),
            prefix=f"{modality}_{ALL}_",
            f1=f"{modality}_{ALL}_corpus_f1",
            dev_curve=f"{modality}_dev_f1_by_epoch",
        )
        for modality in MODALITIES
        if modality in sweep.spec.settings.report
    ]


def panels_of(sweep: Sweep) -> list[Panel]:
    source, scoring = sweep.source, sweep.spec.settings.scoring
    if source.parts:
        return object_panels(sweep, Judge(source, scoring))
    return [caption_panel(sweep.store, caption_scorers(source, scoring).get("test"))]
