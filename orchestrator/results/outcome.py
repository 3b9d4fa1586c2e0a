"""What came of one configuration: its selected checkpoints, and then their scores."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from data_pipelines.brackets import Brackets
from orchestrator.evaluation.scores import Scorer
from orchestrator.selection.agreement import self_f1
from orchestrator.selection.checkpoints import choose
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration, SweepSettings
from orchestrator.store.layout import Store, TrialFolder


@dataclass(frozen=True)
class SeedOutcome:
    trial: Trial
    epoch: int
    scores: dict[str, float]
    curves: dict[str, dict[int, float]]
    """By name, then by epoch."""


@dataclass(frozen=True)
class Outcome:
    configuration: Configuration
    seeds: Sequence[SeedOutcome]
    """One for each trial that finished: a seed may have a trial for each category."""
    missing: Sequence[Trial]
    summary: dict[str, float]
    """The mean of each score over the seeds, its deviation, and self-F1."""
    flags: Sequence[str]
    cluster_sizes: Mapping[str, Sequence[Sequence[int]]] = field(default_factory=dict)
    """For each category and seed, the largest first."""
    agreement: Mapping[str | None, Sequence[float]] = field(default_factory=dict)
    """Dev self-F1 at each epoch, by category if there is a trial for each."""
    consensus: Mapping[tuple[str, str], Brackets] = field(default_factory=dict)
    """Of its seeds, by modality and split."""

    @property
    def epochs(self) -> dict[Trial, int]:
        return {seed.trial: seed.epoch for seed in self.seeds}


def training_curves(trial: Trial, folder: TrialFolder) -> dict[str, dict[int, float]]:
    curves: dict[str, dict[int, float]] = {}
    for step in range(1, trial.epochs + 1):
        for name, value in folder.metrics(step).items():
            curves.setdefault(name, {})[step] = value
    return curves


def summarise(seeds: Iterable[Mapping[str, float]]) -> dict[str, float]:
    by_name: dict[str, list[float]] = {}
    for scores in seeds:
        for name, value in scores.items():
            by_name.setdefault(name, []).append(value)
    summary = {}
    for name, values in by_name.items():
        summary[name] = statistics.fmean(values)
        if len(values) > 1:
            summary[f"{name}_std"] = statistics.stdev(values)
    return summary


def _score_seed(trial: Trial, epoch: int, folder: TrialFolder, scorers: Mapping[str, Scorer]) -> SeedOutcome:
    scores: dict[str, float] = {}
    curves, output = training_curves(trial, folder), trial.configuration.model.language_output
    if test := scorers.get("test"):
        scores = test.score(folder.trees(epoch, "test", output)).figures()
        if trial.configuration.train:
            scores["untrained_f1"] = test.corpus_f1(folder.trees(0, "test", output))
    if dev := scorers.get("dev"):
        curve = {step: dev.corpus_f1(folder.trees(step, "dev", output)) for step in range(trial.epochs + 1)}
        curves["dev_f1_by_epoch"], scores["dev_f1"] = curve, curve[epoch]
    return SeedOutcome(trial, epoch, scores, curves)


def conclude(trials: Sequence[Trial], store: Store, settings: SweepSettings, scorers: Mapping[str, Scorer]) -> Outcome:
    configuration = trials[0].configuration
    output = configuration.model.language_output
    choice = choose(trials, store, settings, [output])
    # Gold is used from here on only.
    seeds = [_score_seed(trial, epoch, store.trial(trial.id), scorers) for trial, epoch in choice.epochs.items()]
    summary = summarise(seed.scores for seed in seeds)
    test = [store.trial(trial.id).trees(epoch, "test", output) for trial, epoch in choice.epochs.items()]
    dev = choice.dev_trees[0] if choice.epochs else ()
    for name, trees in (("self_f1", test), ("dev_self_f1", dev)):
        if (agreement := self_f1(trees, settings.scoring.convention)) is not None:
            summary[name] = agreement
    return Outcome(configuration, seeds, choice.missing, summary, choice.flags, agreement={None: choice.agreement})
