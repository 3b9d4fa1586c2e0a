"""Selection by agreement (Shi et al. 2019): an epoch for each seed, so that the sum of pairwise F1 is highest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Tables = NDArray[np.float64]
"""The agreements, indexed by seed, its epoch, another seed and its epoch. They are symmetric, and 0 within a seed."""

# Enough to prove any answer for five seeds of 40 epochs, even if nothing can be pruned.
MAX_NODES = 70_000
_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Selection:
    epochs: tuple[int, ...]
    """The epoch of each seed, counted from 1."""
    proven: bool
    """Whether the search showed, before it ran out, that no other choice is better."""
    by_epoch: tuple[float, ...] = field(default=(), compare=False)
    """The self-F1 if every seed took the same epoch."""


def _value(tables: Tables, choice: Sequence[int]) -> float:
    seeds = np.arange(len(choice))
    return float(tables[seeds, choice][:, seeds, choice].sum() / 2)


def _climb(tables: Tables, epoch: int) -> list[int]:
    """From one epoch for all, move one seed at a time for as long as that helps."""
    seeds = np.arange(len(tables))
    choice = [epoch] * len(seeds)
    while True:
        gains = tables[seeds, choice].sum(0)
        gains -= gains[seeds, choice][:, None]
        seed, better = np.unravel_index(gains.argmax(), gains.shape)
        if gains[seed, better] <= _TOLERANCE:
            return choice
        choice[seed] = int(better)


def _search(tables: Tables, max_nodes: int) -> tuple[list[int], bool]:
    """Search by branch and bound, from the best of the climbs. Also return whether the search was complete."""
    seeds, epochs = tables.shape[:2]
    best = max((_climb(tables, epoch) for epoch in range(epochs)), key=lambda choice: _value(tables, choice))
    best_value = _value(tables, best)
    # The most that a checkpoint can gain from the seeds after its own.
    hope = (tables.max(3) * np.triu(np.ones((seeds, seeds)), 1)[:, None]).sum(2)
    # Each entry: its bound, the epochs chosen, their value, and what each open checkpoint would add to them.
    stack: list[tuple[float, list[int], float, NDArray[np.float64]]] = [(np.inf, [], 0.0, np.zeros((seeds, epochs)))]
    while stack:
        bound, chosen, value, gains = stack.pop()
        if bound <= best_value + _TOLERANCE:
            continue
        max_nodes -= 1
        if max_nodes < 0:
            return best, False
        seed = len(chosen)
        values = value + gains[0]
        next_gains = gains[1:] + tables[seed, :, seed + 1 :]
        bounds = values + (next_gains + hope[seed + 1 :]).max(2).sum(1)
        if seed < seeds - 2:
            order = [epoch for epoch in np.argsort(bounds).tolist() if bounds[epoch] > best_value]
            stack += [(bounds[epoch], [*chosen, epoch], values[epoch], next_gains[epoch]) for epoch in order]
        elif bounds.max() > best_value + _TOLERANCE:  # with one seed left, the bound is the value
            epoch = int(bounds.argmax())
            best = [*chosen, epoch, int(next_gains[epoch, 0].argmax())]
            best_value = bounds[epoch]
    return best, True


def best_choice(tables: Tables, *, window: int | None = None, max_nodes: int = MAX_NODES) -> Selection:
    epochs = tables.shape[1]
    span = epochs if window is None else min(window + 1, epochs)
    found = []
    proven = True
    for first in range(epochs - span + 1):
        part = slice(first, first + span)
        choice, complete = _search(tables[:, part, :, part], max_nodes)
        found.append([first + epoch for epoch in choice])
        proven &= complete
    best = max(found, key=lambda choice: _value(tables, choice))
    return Selection(tuple(epoch + 1 for epoch in best), proven)


def select_by_agreement(
    agreements: Iterable[NDArray[np.float64]], seeds: int, epochs: int, *, window: int | None = None, first: int = 1
) -> Selection:
    """Select by the mean of matrices over the checkpoints, seed by seed. A lone seed gets its last epoch."""
    if seeds == 1:
        return Selection((epochs,), proven=True)
    tables = np.mean(list(agreements), axis=0).reshape(seeds, epochs, seeds, epochs)
    tables[np.arange(seeds), :, np.arange(seeds)] = 0
    best = best_choice(tables[:, first - 1 :, :, first - 1 :], window=window)
    by_epoch = np.einsum("aebe->e", tables) / (seeds * (seeds - 1))
    return Selection(tuple(epoch + first - 1 for epoch in best.epochs), best.proven, tuple(by_epoch.tolist()))
