"""Rows that no trial stands behind: other programs' trees, and the consensus of several rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from data_pipelines.brackets import Brackets
from orchestrator.results.outcome import summarise
from orchestrator.results.panels import Panel
from orchestrator.results.sweep import Sweep
from orchestrator.selection.agreement import self_f1
from orchestrator.selection.consensus import CONSENSUS, consensus, equal_shares
from orchestrator.selection.voters import choose_voters
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration

Choices = Mapping[Configuration, Mapping[Trial, int]]
"""The epoch of each finished trial, by its row."""


@dataclass(frozen=True)
class Guest:
    name: str
    modality: str
    seeds: int
    parses: Mapping[str, Sequence[Brackets]]
    """By split."""
    summary: dict[str, float]
    note: str
    voters: Sequence[str] = ()


def _imported(sweep: Sweep, panel: Panel) -> list[Guest]:
    guests = []
    for name, own in sweep.imported.items() if panel.modality == "language" else ():
        summary = summarise(map(panel.figures, own.parses))
        if (agreement := self_f1(own.parses, sweep.spec.settings.scoring.convention)) is not None:
            summary[f"{panel.prefix}self_f1"] = agreement
            if panel.scorer:
                summary[f"{panel.prefix}consensus_f1"] = panel.scorer.corpus_f1(consensus(own.parses))
        note = f"{name}: trees from another program ({own.origin}), which may have been chosen in any way."
        guests.append(Guest(name, panel.modality, len(own.parses), {"test": own.parses}, summary, note))
    return guests


def _joint(sweep: Sweep, selected: Choices, panel: Panel, imported: Sequence[Guest]) -> list[Guest]:
    settings = sweep.spec.settings
    if not settings.consensus.of:
        return []
    dev = {row: list(panel.parses(epochs, "dev").values()) for row, epochs in selected.items()}
    rows = choose_voters(dev, settings)
    named = [guest for guest in imported if guest.name.lower() in settings.consensus.of]
    if not rows and not named:
        return []
    families = [row.family for row in rows for _ in dev[row]] + [own.name for own in named for _ in own.parses["test"]]
    test = [parse for row in rows for parse in panel.parses(selected[row], "test").values()]
    members = {"test": test + [parse for own in named for parse in own.parses["test"]]}
    if not named:  # imported trees are of test alone
        members = {"dev": [parse for row in rows for parse in dev[row]], **members}
    weights, voters = equal_shares(families), [own.name for own in rows] + [own.name for own in named]
    parses = {split: [consensus(own, weights)] for split, own in members.items()}
    summary = panel.figures(parses["test"][0])
    kind = "parse of parts" if panel.modality == "vision" else "parse"
    note = f"{CONSENSUS}: one {kind} from the votes of {len(weights)} seeds of {', '.join(voters)}."
    note += " Each family has the same say." if len(set(families)) > 1 else ""
    if panel.scorer:
        mean = float(np.average(list(map(panel.scorer.corpus_f1, members["test"])), weights=weights))
        summary[f"{panel.prefix}members_f1"] = mean
        note += f" Their mean F1, weighted as their votes are, is {mean:.1f}."
    return [Guest(CONSENSUS, panel.modality, len(weights), parses, summary, note, voters)]


def guests_of(sweep: Sweep, selected: Choices, panel: Panel) -> list[Guest]:
    imported = _imported(sweep, panel)
    return [*imported, *_joint(sweep, selected, panel, imported)]
