"""What else a configuration's checkpoints would have given: their consensus, and other ways to select them."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from data_pipelines.corpus import HELD_OUT
from orchestrator.results.outcome import Outcome
from orchestrator.results.panels import Panel
from orchestrator.results.table import Table, cell
from orchestrator.selection.consensus import consensus
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import DEV_LIKELIHOOD

_RULES = {"last_epoch_f1": "last epoch", "likelihood_f1": "dev likelihood", "oracle_f1": "oracle"}
FIGURES = ("consensus_f1", *_RULES, "oracle_gap")


def _peaks(outcome: Outcome, curve: str) -> dict[Trial, int]:
    """Of no trial, unless all have the curve for every epoch. The untrained model is no candidate."""
    peaks = {}
    for seed in outcome.seeds:
        own, epochs = seed.curves.get(curve, {}), range(1, seed.trial.epochs + 1)
        if not own.keys() >= set(epochs):
            return {}
        peaks[seed.trial] = max(epochs, key=own.__getitem__)
    return peaks


def _by_other_rules(outcome: Outcome, panel: Panel) -> Iterator[tuple[str, float]]:
    choices = {
        "last_epoch_f1": {seed.trial: seed.trial.epochs for seed in outcome.seeds},
        "likelihood_f1": _peaks(outcome, DEV_LIKELIHOOD),
        "oracle_f1": _peaks(outcome, panel.dev_curve),
    }
    for name, epochs in choices.items():
        if panel.scorer and panel.f1 in outcome.summary and epochs:
            found = outcome.summary[panel.f1]
            if epochs != outcome.epochs:
                found = statistics.fmean(map(panel.scorer.corpus_f1, panel.parses(epochs, "test").values()))
            yield name, found
            if name == "oracle_f1":
                yield "oracle_gap", found - outcome.summary[panel.f1]


def with_alternatives(outcome: Outcome, panels: Sequence[Panel]) -> Outcome:
    summary, trees = dict(outcome.summary), {}
    for panel in panels:
        for split in HELD_OUT:
            if len(members := list(panel.parses(outcome.epochs, split).values())) > 1:
                trees[panel.modality, split] = consensus(members)
        if panel.scorer and (own := trees.get((panel.modality, "test"))):
            summary[f"{panel.prefix}consensus_f1"] = panel.scorer.corpus_f1(own)
        if outcome.configuration.train:
            summary |= {panel.prefix + name: value for name, value in _by_other_rules(outcome, panel)}
    return replace(outcome, summary=summary, consensus=trees)


def selection_table(outcomes: Sequence[Outcome], panel: Panel, title: str, method: str) -> Table | None:
    """None if there was nothing to select among."""

    def cells(summary: Mapping[str, float]) -> list[str]:
        names = [panel.f1, *(panel.prefix + name for name in _RULES)]
        gap = summary.get(f"{panel.prefix}oracle_gap")
        return [*(cell(summary, name, deviation=False) for name in names), "-" if gap is None else f"{gap:+z.1f}"]

    rows = [
        [outcome.configuration.name, *cells(outcome.summary)]
        for outcome in outcomes
        if f"{panel.prefix}last_epoch_f1" in outcome.summary and outcome.seeds[0].trial.epochs > 1
    ]
    note = (
        "Each column selects the checkpoints in another way; only some models have a likelihood. The oracle takes the "
        "epoch with the best F1 against dev gold, so it is not unsupervised. The gap is its lead over agreement."
    )
    return (
        Table(f"{title}: selection", ["config", "agreement", *_RULES.values(), "gap"], rows, [method, note])
        if rows
        else None
    )
