"""Which trials take a GPU, and which nodes the others may fill."""

from collections import Counter

import pytest

from orchestrator.backends.ray.tune import _cause_in
from orchestrator.scheduling.placement import Growth
from orchestrator.scheduling.seating import Seat, Seating
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan

PLAIN = {"CPU": 2}
CARD = {"CPU": 6, "GPU": 1}
SHARE = Seat(0.25)
AWAY = Seat(avoided=("card",))
SPARE = Seat(node="card")


def seated(nodes, for_gpu, growth):
    spec = load_spec(["grid=vcpcfg", "only=original_hi,compound_pcfg", "seeds=9"])
    plan = make_plan(spec, data="data", word_vectors="vectors")
    ready = [*plan["original_hi"], *plan["compound_pcfg"][:for_gpu]]
    seating = Seating(1, lambda: nodes, lambda: growth)
    seats = Counter()
    while job := seating.choose(ready):
        seats[seating.begin(tuple(job))] += 1
        ready.remove(*job)
    return seats


@pytest.mark.parametrize(
    ("nodes", "for_gpu", "rentable", "expected"),
    [
        ({"card": CARD, "plain": PLAIN}, 9, (), {SHARE: 4, AWAY: 2, SPARE: 2}),
        ({"card": CARD}, 9, (), {SHARE: 4, SPARE: 2}),
        ({"card": CARD}, 1, (), {SHARE: 1, SPARE: 5}),
        ({"card": CARD}, 0, (), {SPARE: 6}),
        ({"card": CARD}, 9, ((PLAIN, 2),), {SHARE: 4, SPARE: 2, AWAY: 4}),
        ({"plain": PLAIN}, 9, (), {Seat(): 2}),
        ({"plain": PLAIN}, 9, ((CARD, 2),), {SHARE: 8, Seat(): 2}),
        ({}, 0, (), {Seat(): 1}),
    ],
)
def test_cpu_jobs_leave_a_gpu_the_cpus_that_it_needs(nodes, for_gpu, rentable, expected):
    assert seated(nodes, for_gpu, Growth(rentable)) == expected


def test_a_cuda_errors_cause_is_its_first_line():
    trace = "Traceback:\n  File x\ntorch.AcceleratorError: CUDA error: an illegal access\nFor debugging consider..."
    assert _cause_in(trace) == "torch.AcceleratorError: CUDA error: an illegal access"
    assert _cause_in("The actor died\nIt was killed") == "It was killed"
