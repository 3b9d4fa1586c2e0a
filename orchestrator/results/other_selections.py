"""What else a configuration's checkpoints would give: the consensus of its seeds, and other rules of selection."""

from dataclasses import replace
from statistics import fmean

from data_pipelines.corpus import HELD_OUT
from orchestrator.results.rows import Result
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import DEV_LIKELIHOOD


def _peaks(result: Result, name: str) -> dict[Trial, int]:
    """Return the trained epoch at which each trial's curve is highest, or nothing if a curve has a gap."""
    peaks = {}
    for done in result.finished:
        curve = done.curves.get(name, {})
        epochs = range(1, done.trial.epochs + 1)
        if not curve.keys() >= set(epochs):
            return {}
        peaks[done.trial] = max(epochs, key=curve.__getitem__)
    return peaks


def with_other_selections(result: Result, task: TreeTask) -> Result:
    row = result.row(task.output.name, task.whole)
    scorer = task.test_scorer
    trees = {}
    numbers = {}
    for split in HELD_OUT:
        members = [*task.read(result.epochs, split).values()]
        if len(members) > 1:
            trees[task.output.name, split] = task.sweep.consensus(members, split)
    if scorer and (voted := trees.get((task.output.name, "test"))):
        numbers["consensus_f1"] = scorer.corpus_f1(voted)
    if scorer and result.configuration.train and (f1 := row.summary.get(task.f1)) is not None:
        rules = {
            "agreement_f1": dict(result.agreed),
            "last_epoch_f1": {trial: trial.epochs for trial in result.epochs},
            "likelihood_f1": _peaks(result, DEV_LIKELIHOOD),
            "oracle_f1": _peaks(result, task.dev_curve),
        }
        for name, epochs in (rule for rule in rules.items() if rule[1]):
            is_same = epochs == result.epochs
            numbers[name] = f1 if is_same else fmean(map(scorer.corpus_f1, task.read(epochs, "test").values()))
        if "oracle_f1" in numbers:
            numbers["oracle_gap"] = numbers["oracle_f1"] - f1
    return replace(result.with_row(row.adding(numbers)), consensus={**result.consensus, **trees})
