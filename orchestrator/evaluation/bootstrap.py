"""Whether a difference in F1 is real: a bootstrap over both seeds and sentences.

Percentiles of so few seeds give too short an interval. So the bootstrap gives the standard error, from n - 1 seeds
drawn of n, which makes its variance unbiased, and Student's t gives the width.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from orchestrator.selection.agreement import f1

LEVEL = 0.95
POWER = 0.8
RESAMPLES = 1000
MOST_SEEDS = 1000
_MOST_RIVALS = 20
_CELLS_AT_ONCE = 1 << 22
_Floats = NDArray[np.float64]


class Tally(NamedTuple):
    """The two arguments of `f1`, with a row for each seed and a column for each sentence."""

    shared: NDArray[np.int64]
    total: NDArray[np.int64]

    def of_sentences(self, keep: NDArray[np.bool_]) -> "Tally":
        return Tally(self.shared * keep, self.total * keep)


class Resampled(NamedTuple):
    observed: _Floats
    """The corpus F1 of each seed."""
    replicates: _Floats
    """The corpus F1 of each seed, with a row for each resample of the sentences."""


class Resampler:
    """Resample every tally's sentences alike, so that a sentence that is hard for both sides adds no noise."""

    def __init__(self, sentences: int) -> None:
        rng = np.random.RandomState(0)
        draws = (np.bincount(rng.randint(sentences, size=sentences), minlength=sentences) for _ in range(RESAMPLES))
        self._counts = np.array([draw.astype(np.uint8) for draw in draws])

    def __call__(self, tally: Tally) -> Resampled:
        columns = np.concatenate(tally).T.astype(np.float64)
        pieces = np.array_split(self._counts, -(-self._counts.size // _CELLS_AT_ONCE))
        shared, total = np.split(np.concatenate([piece @ columns for piece in pieces]), 2, axis=1)
        return Resampled(f1(tally.shared.sum(1), tally.total.sum(1)), f1(shared, total))


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float
    """The two-sided p-value."""
    seeds_needed: int | None
    """Seeds per side needed to detect this difference with `POWER`, or None if `MOST_SEEDS` are too few."""

    @property
    def is_real(self) -> bool:
        return not self.low <= 0 <= self.high

    @property
    def interval(self) -> str:
        return f"{self.low:+z.1f} to {self.high:+z.1f}"


def _freedom(variance: float, parts: Sequence[tuple[float, int]]) -> float:
    """Return the Welch-Satterthwaite degrees of freedom, given each side's variance between seeds and seed count."""
    denom = sum((between / seeds) ** 2 / (seeds - 1) for between, seeds in parts)
    least = min((seeds - 1 for _, seeds in parts), default=1)
    if not denom:
        return math.inf
    # The lone gap between two seeds is often small by chance, and the formula would then trust it.
    return 1 if sum(seeds - 1 for between, seeds in parts if between) == 1 else max(variance**2 / denom, least)


def _seeds_needed(value: float, sides: Sequence[Resampled], sentence_var: float) -> int | None:
    if not sides:
        return None
    # The noise in how each seed meets each sentence falls with more seeds. The bootstrap counts it once with the
    # sentences, once within the seeds' own spread, and once where the two resamplings meet.
    crossed = [float((side.replicates - side.observed).var(1, ddof=1).mean()) for side in sides]
    floor = max(0.0, sentence_var - sum(var / len(side.observed) for var, side in zip(crossed, sides, strict=True)))
    between = [float(side.observed.var(ddof=1)) for side in sides]

    def are_enough(seeds: int) -> bool:
        variance = floor + (sum(between) + 2 * sum(crossed)) / seeds
        freedom = _freedom(variance, [(var, seeds) for var in between])
        return bool(abs(value) > (stdtrit(freedom, (1 + LEVEL) / 2) + stdtrit(freedom, POWER)) * math.sqrt(variance))

    counts = range(2, MOST_SEEDS + 1)
    return counts[bisect_left(counts, True, key=are_enough)] if are_enough(MOST_SEEDS) else None


def difference(first: Resampled, second: Resampled, *, paired: bool = False) -> Difference:
    """Estimate the first side's mean F1 minus the second's. `paired` sides have the same seeds, in one order."""
    sides = [first, Resampled(-second.observed, -second.replicates)]
    if paired:
        sides = [Resampled(first.observed - second.observed, first.replicates - second.replicates)]
    sentence_var = float(np.sum([side.replicates.mean(1) for side in sides], axis=0).var(ddof=1))
    several = [side for side in sides if len(side.observed) > 1]
    # Add the variance over every way to draw the seeds, within each resample of the sentences.
    variance = sentence_var + sum(side.replicates.var(1, ddof=1).mean() / len(side.observed) for side in several)
    freedom = _freedom(variance, [(float(side.observed.var(ddof=1)), len(side.observed)) for side in several])
    value = float(sum(side.observed.mean() for side in sides))
    error = math.sqrt(variance)
    value = round(value, 9)  # equal sides must not differ by rounding
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(value) / error)) if error else float(value == 0)
    # With two seeds, Student's t may reach past any difference that two scores can have.
    low = max(-100.0, value - margin)
    high = min(100.0, value + margin)
    return Difference(value, low, high, p, _seeds_needed(value, several, sentence_var))


def may_be_best(means: Mapping[str, float], compare: Callable[[str, str], Difference]) -> set[str]:
    """Return a set of rows that holds the truly best one with probability `LEVEL` (Gupta 1965; Hsu 1984).

    A row is left out if any other beats it in a one-sided test. The best row could lose to any of its k - 1 rivals,
    so those tests share the risk. Trying only the leading rivals keeps the guarantee, and a large grid quick.
    """
    leaders = sorted(means, key=means.__getitem__, reverse=True)[:_MOST_RIVALS]
    limit = (1 - LEVEL) / max(1, len(means) - 1)

    def is_beaten(row: str) -> bool:
        return any(compare(rival, row).p / 2 < limit for rival in leaders if means[rival] > means[row])

    return {row for row in means if not is_beaten(row)}


def trails_in_every_seed(side: Resampled, rival: Resampled) -> bool:
    """Whether a side's best seed is behind its rival's worst, by more than the luck of the sentences."""
    best = [int(side.observed.argmax())]
    worst = [int(rival.observed.argmin())]
    gap = difference(
        Resampled(rival.observed[worst], rival.replicates[:, worst]),
        Resampled(side.observed[best], side.replicates[:, best]),
    )
    return gap.low > 0


def best_marks(sides: Mapping[str, Resampled], compare: Callable[[str, str], Difference]) -> dict[str, int]:
    """Give 1 to each row that may be the best, and 0 to each that is shown to be beaten.

    A few seeds may fail to show even a wide gap. So a row that trails another in every seed gets no 1, and is left
    out unless it has a 0.
    """
    unbeaten = may_be_best({name: float(side.observed.mean()) for name, side in sides.items()}, compare)
    leaders = sorted(sides.values(), key=lambda side: side.observed.min(), reverse=True)[:_MOST_RIVALS]
    trailing = {name for name in unbeaten if any(trails_in_every_seed(sides[name], rival) for rival in leaders)}
    return {name: int(name in unbeaten) for name in sides if name not in trailing}
