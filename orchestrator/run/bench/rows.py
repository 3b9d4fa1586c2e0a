"""What is timed, and its target. The command line lists these, so nothing heavy is imported."""

from typing import NamedTuple


class Benchmark(NamedTuple):
    work: str
    target: float
    """The target time of a step, in U: the time of one 2,048 x 2,048 matrix product."""
    steps: int
    """The number of steps in each turn, and in the warm-up."""


ROWS = {
    "vgnsl_original": Benchmark("VG-NSL step: the original, batch 128", 0.34, 12),
    "vgnsl_1d": Benchmark("VG-NSL step: 1,WS,ME, batch 128", 0.25, 12),
    "inside": Benchmark("inside pass and its gradient: 8 x 20 words", 0.10, 12),
    "low_rank_inside": Benchmark("low-rank inside pass and its gradient: 16 x 20 words, rank 250", 0.45, 6),
    "cpcfg": Benchmark("compound PCFG step: 8 x 20 words", 1.2, 3),
    "vlgrammar": Benchmark("VLGrammar step: 8 x 20 words and 12 parts", 3.0, 2),
}
