"""Rows that have trees but no trials: other programs' trees, and the consensus of several configurations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from data_pipelines.brackets import Brackets
from models.structs.consensus import equal_shares
from orchestrator.results.rows import Scored
from orchestrator.results.tasks.trees import TreeTask
from orchestrator.selection.checkpoints import collapse_of
from orchestrator.selection.consensus import CONSENSUS, choose_voters
from orchestrator.selection.outputs import PART_TREES, WORD_TREES
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration

SelectedEpochs = Mapping[Configuration, Mapping[Trial, int]]


@dataclass(frozen=True)
class ExtraTrees(Scored):
    output: str
    parses: Mapping[str, Sequence[Brackets]]
    """The trees by split, with a parse for each imported file, or the one of the consensus."""
    note: str
    voters: Sequence[str] = ()
    """The rows that vote, if this is the consensus."""


def _imported(task: TreeTask) -> Iterator[ExtraTrees]:
    for name, trees in task.sweep.imported.items() if task.output == WORD_TREES else ():
        *rows, whole = task.rows(name, {seed: {task.whole: parse} for seed, parse in enumerate(trees.parses, start=1)})
        if task.test_scorer and len(trees.parses) > 1:
            voted = task.sweep.consensus(trees.parses, "test")
            whole = whole.adding({"consensus_f1": task.test_scorer.corpus_f1(voted)})
        rows = [
            *(replace(row, together={k: v for k, v in row.together.items() if k != "self_f1"}) for row in rows),
            whole,
        ]
        note = f"{name}: trees from another program ({trees.origin}), which may have been chosen in any way."
        yield ExtraTrees(name, len(trees.parses), rows, task.output.name, {"test": trees.parses}, note)


def _consensus(task: TreeTask, selected: SelectedEpochs, imported: Sequence[ExtraTrees]) -> Iterator[ExtraTrees]:
    settings = task.sweep.spec.settings
    dev = {voter: [*task.read(epochs, "dev").values()] for voter, epochs in selected.items()}
    trained = choose_voters(dev, settings, partial(collapse_of, task.sweep, task.output))
    named = [trees for trees in imported if trees.name.lower() in settings.consensus.of]
    if not trained and not named:
        return
    families = [voter.family for voter in trained for _ in dev[voter]]
    families += [trees.name for trees in named for _ in trees.parses["test"]]
    test = [parse for voter in trained for parse in task.read(selected[voter], "test").values()]
    members = {"test": test + [parse for trees in named for parse in trees.parses["test"]]}
    if not named:  # imported trees are of test alone
        members = {"dev": [parse for voter in trained for parse in dev[voter]], **members}
    weights = equal_shares(families)
    voters = [voter.name for voter in trained] + [trees.name for trees in named]
    parses = {split: [task.sweep.consensus(votes, split, weights)] for split, votes in members.items()}
    *rows, whole = task.rows(CONSENSUS, {1: {task.whole: parses["test"][0]}})
    kind = "parse of parts" if task.output == PART_TREES else "parse"
    note = f"{CONSENSUS}: one {kind} from the votes of {len(weights)} seeds of {', '.join(voters)}."
    note += " Each family has the same say." if len(set(families)) > 1 else ""
    if task.test_scorer:
        mean = float(np.average(list(map(task.test_scorer.corpus_f1, members["test"])), weights=weights))
        whole = whole.adding({"members_f1": mean})
        note += f" Their mean F1, weighted as their votes are, is {mean:.1f}."
    yield ExtraTrees(CONSENSUS, len(weights), [*rows, whole], task.output.name, parses, note, voters)


def extra_trees(task: TreeTask, selected: SelectedEpochs) -> list[ExtraTrees]:
    imported = list(_imported(task))
    return [*imported, *(_consensus(task, selected, imported) if task.sweep.spec.settings.consensus.of else ())]
