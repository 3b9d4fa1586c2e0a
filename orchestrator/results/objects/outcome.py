"""What came of one configuration, whose seeds may have a trial for each category."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from orchestrator.evaluation.clusters import COLLAPSED_SHARE, cluster_sizes
from orchestrator.results.objects.judge import ALL, Findings, Judge
from orchestrator.results.outcome import Outcome, SeedOutcome, summarise, training_curves
from orchestrator.results.sweep import Sweep
from orchestrator.selection.agreement import self_f1
from orchestrator.selection.checkpoints import choose, seen_in_dev
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration


def tree_outputs(configuration: Configuration) -> dict[str, str]:
    """For each modality that it parses, the name of its trees in the store."""
    return configuration.model.tree_outputs


def _findings(sweep: Sweep, trial: Trial, epoch: int, split: str) -> Iterator[tuple[str, Findings]]:
    corpus, folder = sweep.corpus, sweep.store.trial(trial.id)
    objects = corpus.objects[split].select(corpus.objects[split].rows_of(trial.test_on))
    trees = {name: folder.trees(epoch, split, output) for name, output in tree_outputs(trial.configuration).items()}
    arrays = folder.arrays(epoch, split)
    for category in trial.test_on or corpus.categories:
        own = objects.categories == category
        kept = {
            name: values[own.repeat(objects.counts) if name == "clusters" else own] for name, values in arrays.items()
        }
        yield category, Findings({name: parse.of_sentences(own) for name, parse in trees.items()}, kept)


def findings_by_seed(sweep: Sweep, epochs: dict[Trial, int], split: str) -> dict[int, dict[str, Findings]]:
    found: dict[int, dict[str, Findings]] = {}
    for trial, epoch in epochs.items():
        found.setdefault(trial.seed, {}).update(_findings(sweep, trial, epoch, split))
    return dict(sorted(found.items()))


def _seed_outcome(sweep: Sweep, judge: Judge, trial: Trial, epoch: int, scores: dict[str, float]) -> SeedOutcome:
    folder = sweep.store.trial(trial.id)
    curves = training_curves(trial, folder)
    for modality, output in tree_outputs(trial.configuration).items():
        if dev := judge.scorer("dev", modality, trial.category or ALL):
            by_epoch = {step: dev.corpus_f1(folder.trees(step, "dev", output)) for step in range(trial.epochs + 1)}
            curves[f"{modality}_dev_f1_by_epoch"] = by_epoch
    own = {name: value for name, value in scores.items() if trial.category in (None, name.split("_")[1])}
    return SeedOutcome(trial, epoch, own, curves)


def conclude_objects(sweep: Sweep, trials: Sequence[Trial], judge: Judge) -> Outcome:
    settings, configuration = sweep.spec.settings, trials[0].configuration
    outputs = list(tree_outputs(configuration).values())
    epochs: dict[Trial, int] = {}
    flags: list[str] = []
    by_epoch = {}
    for category, group in groupby(trials, key=lambda trial: trial.category):
        choice = choose(list(group), sweep.store, settings, outputs, seen_in_dev(sweep.corpus, trials[0]))
        epochs |= choice.epochs
        by_epoch[category] = choice.agreement
        flags += [f"{flag} ({category})" if category else flag for flag in choice.flags]
    findings = findings_by_seed(sweep, epochs, "test")

    # Gold is used from here on only.
    scores = {seed: judge.score(own) for seed, own in findings.items()}
    summary = summarise(scores.values())
    trees = [judge.with_all(own) for own in findings.values()]
    for category in (ALL, *judge.categories):
        for modality in tree_outputs(configuration):
            parses = [own[category][modality] for own in trees if category in own]
            if (agreement := self_f1(parses, settings.scoring.convention)) is not None:
                summary[f"{modality}_{category}_self_f1"] = agreement
    sizes: dict[str, list[list[int]]] = {}
    for seed, own in findings.items():
        for category, found in own.items():
            if "clusters" in found.arrays and "clusters" in settings.report:
                sizes.setdefault(category, []).append(counts := cluster_sizes(found.arrays["clusters"]))
                if (share := counts[0] / sum(counts)) >= COLLAPSED_SHARE:
                    flags.append(f"collapsed: one cluster has {share:.0%} of the parts ({category}, seed {seed})")
    seeds = [_seed_outcome(sweep, judge, trial, epoch, scores[trial.seed]) for trial, epoch in epochs.items()]
    return Outcome(
        configuration, seeds, [trial for trial in trials if trial not in epochs], summary, flags, sizes, by_epoch
    )
