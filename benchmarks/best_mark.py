"""How often the `best` column misses the truly best row, and how often it marks a row that is far behind.

python -m benchmarks.best_mark
"""

import numpy as np

from orchestrator.evaluation.bootstrap import Resampler, Tally, best_marks, difference

_CASES = 400
_SENTENCES = 300
_FAR = 10.0
Rows = list[tuple[float, float]]
"""Each row's true F1, and the standard deviation of its seeds. The first row is the best."""

TABLES: dict[str, Rows] = {
    "two rows, level": [(50, 1)] * 2,
    "sixteen rows, level": [(50, 1)] * 16,
    "the best varies by 9, its rivals by 0.5": [(50, 9), *[(50, 0.5)] * 5],
    "as PartIt's language table": [*[(44, 9)] * 5, (35.7, 0), (11.9, 0), (7.6, 0.7), (6.4, 1.1)],
}


def simulate(rows: Rows, *, seeds: int, cases: int, sentences: int) -> tuple[float, float | None]:
    """Return the share of cases in which the best row is called beaten, and the share of far worse rows with a mark."""
    rng = np.random.RandomState(7)
    resample = Resampler(sentences)
    far = [str(place) for place, (f1, _) in enumerate(rows) if f1 < rows[0][0] - _FAR]

    def marked() -> dict[str, int]:
        spans = 5 + rng.poisson(5, sentences)
        ease = 4 * rng.randn(sentences)
        sides = {}
        for place, (f1, deviation) in enumerate(rows):
            rate = (f1 + ease + deviation * rng.randn(seeds, 1) + 4 * rng.randn(sentences)) / 100
            sides[str(place)] = resample(Tally(rng.binomial(spans, rate.clip(0, 1)), np.tile(2 * spans, (seeds, 1))))
        return best_marks(sides, lambda first, second: difference(sides[first], sides[second]))

    marks = [marked() for _ in range(cases)]
    kept = float(np.mean([case.get(name) == 1 for case in marks for name in far])) if far else None
    return float(np.mean([case.get("0") == 0 for case in marks])), kept


def main() -> None:
    print(f"{_CASES} simulated cases each, of {_SENTENCES} sentences")
    print(f"{'':42}  seeds  the best is missed  a row {_FAR:g} points behind is marked")
    for name, rows in TABLES.items():
        for seeds in (3, 5):
            missed, kept = simulate(rows, seeds=seeds, cases=_CASES, sentences=_SENTENCES)
            print(f"{name:42}  {seeds:5}  {missed:18.1%}  {'-' if kept is None else f'{kept:.1%}':>8}", flush=True)


if __name__ == "__main__":
    main()
