"""How often `compare`'s interval is right, on simulated parsers whose true difference is known.

python -m benchmarks.compare_coverage
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from orchestrator.evaluation.bootstrap import Difference, Resampler, Tally, difference

_CASES, _SENTENCES, _PLANTED = 1000, 1000, 4.0


class World(NamedTuple):
    """Standard deviations, in points of F1."""

    first_seeds: float = 1.0
    second_seeds: float = 1.0
    sentences: float = 10.0
    """Of how well a sentence suits one of the two models. How hard it is for both is drawn apart."""
    skewed: bool = False
    """A few seeds fall far under the rest."""
    paired: bool = False


WORLDS = {
    "seeds vary by 1 point": World(),
    "seeds do not vary": World(0, 0),
    "one side by 3, the other by 0.3": World(3, 0.3),
    "by 2, with a long tail of bad seeds": World(2, 2, skewed=True),
    "paired seeds": World(paired=True),
}


def simulate(world: World, planted: float, *, cases: int, sentences: int, seeds: int = 5) -> list[Difference]:
    """Each case has new seeds and new sentences."""
    chance, resample = np.random.RandomState(7), Resampler(sentences)

    def luck(deviation: float) -> np.ndarray:
        return deviation * (1 - chance.exponential(size=(seeds, 1)) if world.skewed else chance.randn(seeds, 1))

    def case() -> Difference:
        spans = 5 + chance.poisson(5, sentences)
        ease = 50 + 8 * chance.randn(sentences) + (luck(3) if world.paired else 0)

        def side(lead: float, deviation: float) -> Tally:
            rate = (ease + lead + luck(deviation) + world.sentences * chance.randn(sentences)) / 100
            return Tally(chance.binomial(spans, rate.clip(0, 1)), np.tile(2 * spans, (seeds, 1)))

        first, second = side(planted, world.first_seeds), side(0, world.second_seeds)
        return difference(resample(first), resample(second), paired=world.paired)

    return [case() for _ in range(cases)]


def main() -> None:
    print(f"{_CASES:,} simulated cases each, of {_SENTENCES:,} sentences")
    print(f"{'':36}  holds zero with 2, 3 and 5 seeds; finds {_PLANTED:g} points with 5")
    for name, world in WORLDS.items():
        run = partial(simulate, world, cases=_CASES, sentences=_SENTENCES)
        holds = [np.mean([not own.is_real for own in run(0, seeds=seeds)]) for seeds in (2, 3, 5)]
        found = np.mean([own.low > 0 for own in run(_PLANTED)])
        print(f"{name:36}", *(f"{share:8.1%}" for share in (*holds, found)), flush=True)


if __name__ == "__main__":
    main()
