"""What a sweep costs beyond its training, and what one with nothing to train costs.

python -m benchmarks.fixed_cost [OTHER_CHECKOUT]

A sweep of four one-epoch trials runs on two CPUs in a new store, and then again. With another checkout, the two take
turns. The first turn only warms the caches, and the figures are the medians of the next three.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from orchestrator.store.layout import Store

_SWEEP = ["grid=table5", "only=original_hi,1_ws_mean_hi", "seeds=2", "epochs=1", "cpus=2"]
_TURNS = 3


def seconds_of_a_sweep(arguments: list[str], folder: str, path: Path) -> float:
    """Time the whole command, run in `folder` with `path` first on Python's path."""
    command = [sys.executable, "-m", "orchestrator.sweep", *arguments]
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(path)}, capture_output=True, check=True)
    return time.perf_counter() - began


def _turn(checkout: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        first, again = (seconds_of_a_sweep(_SWEEP, folder, checkout) for _ in range(2))
        store = Store(Path(folder, "runs"))
        trials = [store.trial(path.name) for path in Path(folder).glob("runs/trials/*")]
        return first - sum(trial.metrics(1)["epoch_seconds"] for trial in trials) / 2, again


def main() -> None:
    checkouts = [Path(__file__).parents[1], *(Path(other).resolve() for other in sys.argv[1:])]
    _, *turns = ([_turn(checkout) for checkout in checkouts] for _ in range(_TURNS + 1))
    figures = [list(map(median, zip(*times, strict=True))) for times in zip(*turns, strict=True)]
    for checkout, (fixed, again) in zip(checkouts, figures, strict=True):
        ratio = f"; this checkout takes {figures[0][0] / fixed:.2f} of that" if checkout != checkouts[0] else ""
        print(f"{checkout}: {again:.1f} s with nothing to train, {fixed:.1f} s beyond the training{ratio}")


if __name__ == "__main__":
    main()
