"""What each trial costs the driver, in a sweep of 100 tiny trials and in one of 1,000.

python -m benchmarks.many_trials [TRIALS ...]

Each sweep is the whole command, in a new store: five seeds of each configuration, one epoch on 32 generated captions.
The driver's time is its CPU time, and its memory is its peak resident size. Those of a sweep of ten trials are
subtracted, since start-up would otherwise hide any growth.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.captions import write_generated

SEEDS = 5
BASE = 10
_DRIVER = """
import resource, sys
from orchestrator.cli import main
status, usage = main(sys.argv[1:]), resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    kilobytes: float


def measure(trials: int, scratch: Path) -> Cost:
    margins = [round(0.1 + number / 10_000, 4) for number in range(trials // SEEDS)]
    grid = scratch / f"grid-{trials}.yaml"
    grid.write_text(f"configs: {{model: vgnsl, embedding_size: 8, dim: 1, margin: {margins}}}\nepochs: 1\n")
    arguments = ["sweep", f"grid={grid}", f"data={scratch / 'data'}", f"out={scratch / str(trials)}", f"seeds={SEEDS}"]
    began = time.monotonic()
    result = subprocess.run([sys.executable, "-c", _DRIVER, *arguments], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    cost = Cost(time.monotonic() - began, *map(float, result.stdout.splitlines()[-1].split()))
    print(f"{trials:,} trials: {cost.wall:.0f} s; the driver took {cost.cpu:.0f} s and {cost.kilobytes / 1e3:.0f} MB")
    return cost


def main() -> None:
    sizes = list(map(int, sys.argv[1:])) or [100, 1000]
    with tempfile.TemporaryDirectory() as name:
        write_generated(Path(name) / "data", train=32, held_out=16)
        base = measure(BASE, Path(name))
        costs = []
        for size in sizes:
            cost = Cost(
                *((more - less) / (size - BASE) for more, less in zip(measure(size, Path(name)), base, strict=True))
            )
            print(
                f"  each further trial: {cost.wall:.3f} s; the driver, {cost.cpu:.3f} s and {cost.kilobytes:.0f} KB",
                flush=True,
            )
            costs.append(cost)
    wall, cpu, memory = (large / small for large, small in zip(costs[-1], costs[0], strict=True))
    print(f"{sizes[-1]:,} against {sizes[0]:,}: wall {wall:.2f}, driver's time {cpu:.2f}, memory {memory:.2f}")


if __name__ == "__main__":
    main()
