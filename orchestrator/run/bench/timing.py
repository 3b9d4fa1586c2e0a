"""Time some work in turns with the unit, so that both meet the same load on the machine."""

import time
from typing import NamedTuple

import torch

from orchestrator.run.bench.works import Work

UNIT_SIDE = 2048


class Timing(NamedTuple):
    """The mean seconds of a step, and of the unit's matrix product."""

    step: float
    unit: float


def _clock(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        return time.perf_counter()
    return time.process_time()


def _seconds(work: Work, steps: int, device: torch.device) -> float:
    began = _clock(device)
    for _ in range(steps):
        next(work)
    return (_clock(device) - began) / steps


def unit_work() -> Work:
    left, right, product = torch.randn(3, UNIT_SIDE, UNIT_SIDE)
    while True:
        torch.mm(left, right, out=product)
        yield


def measure(work: Work, unit: Work, *, steps: int, turns: int, device: torch.device) -> Timing:
    """Time `work` and `unit` in turns, after one turn of warm-up. The unit always runs on the CPU."""
    cpu = torch.device("cpu")
    timed = [(_seconds(work, steps, device), _seconds(unit, 1, cpu)) for _ in range(turns + 1)][1:]
    return Timing(*(sum(column) / turns for column in zip(*timed, strict=True)))
