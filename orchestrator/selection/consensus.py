"""Consensus parses: which rows vote, and the tree of minimum Bayes risk under their votes."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from data_pipelines.brackets import Brackets
from models.structs.mbr import best_spans
from orchestrator.selection.agreement import collapse, self_f1
from orchestrator.spec.settings import Configuration, SweepSettings

CONSENSUS = "consensus"
"""The name of the row in which several configurations vote."""
_CELLS_AT_ONCE = 1 << 20


def equal_shares(groups: Sequence[Hashable]) -> list[float]:
    """A weight for each member, so that every group has the same say, however many members it has."""
    sizes = Counter(groups)
    return [1 / sizes[group] for group in groups]


def consensus(parses: Sequence[Brackets], weights: Sequence[float] | None = None) -> Brackets:
    """For each sentence, the binary tree whose spans have the most votes.

    If the members are binary too, no binary tree has a higher mean F1 with them.
    """
    if not len(lengths := parses[0].lengths):
        return parses[0]
    if not all(np.array_equal(parse.lengths, lengths) for parse in parses):
        raise ValueError("the parses are not of the same sentences")
    shares = np.ones(len(parses)) if weights is None else np.asarray(weights, dtype=np.float64)
    keys, places = np.unique(np.concatenate([parse.keys for parse in parses]), return_inverse=True)
    votes = np.bincount(places, np.repeat(shares / shares.sum(), [len(parse.keys) for parse in parses]), len(keys))
    voted = Brackets(lengths, keys)
    sentence, first, last = voted.sentence, voted.start, voted.end - 1
    span_lengths, chosen = lengths[sentence], []
    for length in np.unique(lengths).tolist():
        same, most = np.flatnonzero(lengths == length), max(1, _CELLS_AT_ONCE // length**2)
        for rows in np.split(same, range(most, len(same), most)):
            mask = (span_lengths == length) & (rows[0] <= sentence) & (sentence <= rows[-1])
            chart = np.zeros((len(rows), length, length))
            chart[np.searchsorted(rows, sentence[mask]), first[mask], last[mask]] = votes[mask]
            row, start, end = best_spans(chart)
            chosen.append([rows[row], start, end])
    return Brackets.from_arrays(lengths, *np.concatenate(chosen, axis=1))


def choose_voters(
    dev_trees: Mapping[Configuration, Sequence[Brackets]], settings: SweepSettings
) -> list[Configuration]:
    """Choose the rows that vote. A full name always counts; a glob skips baselines, controls and collapsed rows."""
    patterns, within = settings.consensus.of, settings.consensus.within
    agreement = {
        row: self_f1(parses, settings.scoring.convention) or 0.0
        for row, parses in dev_trees.items()
        if parses and any(fnmatchcase(row.name.lower(), pattern) for pattern in patterns)
        if row.train and not row.is_control and not collapse(parses)
    }

    def is_near_its_best(row: Configuration) -> bool:
        best = max(value for other, value in agreement.items() if other.family == row.family)
        return within is None or best - agreement[row] <= within

    chosen = {row for row in agreement if is_near_its_best(row)}
    return [row for row, parses in dev_trees.items() if parses and (row.name.lower() in patterns or row in chosen)]
