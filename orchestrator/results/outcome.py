"""What came of one configuration: its selected checkpoints, and then their scores."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from data_pipelines.corpus import HELD_OUT
from orchestrator.evaluation.agreement import self_f1, trivial_shape
from orchestrator.evaluation.scores import Scorer
from orchestrator.evaluation.selection import select
from orchestrator.plan import Trial
from orchestrator.spec.settings import Configuration, SweepSettings
from orchestrator.store import Store, TrialFolder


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
    missing: Sequence[Trial]
    summary: dict[str, float]
    """The mean of each score over the seeds, its deviation, and self-F1."""
    flags: Sequence[str]


def _score_seed(trial: Trial, epoch: int, folder: TrialFolder, scorers: Mapping[str, Scorer]) -> SeedOutcome:
    scores: dict[str, float] = {}
    curves: dict[str, dict[int, float]] = {}
    for step in range(1, trial.epochs + 1):
        for name, value in folder.metrics(step).items():
            curves.setdefault(name, {})[step] = value
    if test := scorers.get("test"):
        found = test.score(folder.trees(epoch, "test"))
        scores = {"f1": found.corpus_f1, "sentence_f1": found.sentence_f1}
        scores |= {label.lower(): recall for label, recall in found.recall.items()}
        if trial.configuration.train:
            scores["untrained_f1"] = test.score(folder.trees(0, "test")).corpus_f1
    if dev := scorers.get("dev"):
        curve = {step: dev.score(folder.trees(step, "dev")).corpus_f1 for step in range(trial.epochs + 1)}
        curves["dev_f1_by_epoch"], scores["dev_f1"] = curve, curve[epoch]
    return SeedOutcome(trial, epoch, scores, curves)


def conclude(trials: Sequence[Trial], store: Store, settings: SweepSettings, scorers: Mapping[str, Scorer]) -> Outcome:
    configuration, convention = trials[0].configuration, settings.scoring.convention
    folders = {trial: folder for trial in trials if (folder := store.trial(trial.id)).finished_epochs() >= trial.epochs}
    missing = [trial for trial in trials if trial not in folders]
    flags = [f"missing seeds: {' '.join(str(trial.seed) for trial in missing)}"] if missing else []
    if not folders:
        return Outcome(configuration, [], missing, {}, flags)

    candidates = [[folder.trees(step + 1, "dev") for step in range(trial.epochs)] for trial, folder in folders.items()]
    selection = select(candidates, convention, window=settings.selection.window)
    epochs = dict(zip(folders, selection.epochs, strict=True))
    trees = {split: [folders[trial].trees(epoch, split) for trial, epoch in epochs.items()] for split in HELD_OUT}
    if configuration.train:
        if len(folders) < 2:
            flags.append("one seed: last epoch, not selected by agreement")
        if not selection.proven:
            flags.append("selection not proven best")
        if shape := trivial_shape(trees["dev"]):
            flags.append(f"collapsed: trees are almost all {shape}")

    # Gold is used from here on only.
    seeds = [_score_seed(trial, epoch, folders[trial], scorers) for trial, epoch in epochs.items()]
    summary = {}
    for name in seeds[0].scores:
        values = [seed.scores[name] for seed in seeds]
        summary[name] = statistics.fmean(values)
        if len(values) > 1:
            summary[f"{name}_std"] = statistics.stdev(values)
    for name, split in (("self_f1", "test"), ("dev_self_f1", "dev")):
        if (agreement := self_f1(trees[split], convention)) is not None:
            summary[name] = agreement
    return Outcome(configuration, seeds, missing, summary, flags)
