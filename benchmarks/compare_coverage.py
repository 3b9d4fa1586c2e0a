"""How often `compare`'s interval is right, on simulated parsers whose true difference is known.

python -m benchmarks.compare_coverage
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from orchestrator.evaluation.bootstrap import Difference, Resampler, Tally, difference

_CASES = 1000
_SENTENCES = 1000
_PLANTED = 4.0


class World(NamedTuple):
    """Standard deviations, in points of F1."""

    first_seeds: float = 1.0
    second_seeds: float = 1.0
    sentences: float = 10.0
    """The deviation of how well a sentence suits one model. Its difficulty for both is drawn separately."""
    skewed: bool = False
    """Whether a few seeds fall far below the rest."""
    paired: bool = False


WORLDS = {
    "seeds vary by 1 point": World(),
    "seeds do not vary": World(0, 0),
    "one side by 3, the other by 0.3": World(3, 0.3),
    "by 2, with a long tail of bad seeds": World(2, 2, skewed=True),
    "paired seeds": World(paired=True),
}


def simulate(world: World, planted: float, *, cases: int, sentences: int, seeds: int = 5) -> list[Difference]:
    """Return the estimated difference in each simulated case, which has new seeds and new sentences."""
    rng = np.random.RandomState(7)
    resample = Resampler(sentences)

    def seed_noise(deviation: float) -> np.ndarray:
        return deviation * (1 - rng.exponential(size=(seeds, 1)) if world.skewed else rng.randn(seeds, 1))

    def case() -> Difference:
        spans = 5 + rng.poisson(5, sentences)
        ease = 50 + 8 * rng.randn(sentences) + (seed_noise(3) if world.paired else 0)

        def side(lead: float, deviation: float) -> Tally:
            rate = (ease + lead + seed_noise(deviation) + world.sentences * rng.randn(sentences)) / 100
            return Tally(rng.binomial(spans, rate.clip(0, 1)), np.tile(2 * spans, (seeds, 1)))

        first = side(planted, world.first_seeds)
        second = side(0, world.second_seeds)
        return difference(resample(first), resample(second), paired=world.paired)

    return [case() for _ in range(cases)]


def main() -> None:
    print(f"{_CASES:,} simulated cases each, of {_SENTENCES:,} sentences")
    print(f"{'':36}  holds zero with 2, 3 and 5 seeds; finds {_PLANTED:g} points with 5")
    for name, world in WORLDS.items():
        run = partial(simulate, world, cases=_CASES, sentences=_SENTENCES)
        holds = [np.mean([not gap.is_real for gap in run(0, seeds=seeds)]) for seeds in (2, 3, 5)]
        power = np.mean([gap.low > 0 for gap in run(_PLANTED)])
        print(f"{name:36}", *(f"{share:8.1%}" for share in (*holds, power)), flush=True)


if __name__ == "__main__":
    main()
