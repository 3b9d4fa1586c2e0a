"""Placing trials on CPUs and GPUs, with simulated timings."""

import heapq
import random
from itertools import count, product

import pytest

from orchestrator.scheduling.balance import Balancer, Capacity, devices_so_far, trials_by_form
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from orchestrator.store.layout import Store
from orchestrator.workload.paces import PACKED_FORMS, Pace, Paces

EPOCHS = 3


@pytest.fixture(scope="module")
def plan():
    return list(make_plan(load_spec(["grid=table5", f"epochs={EPOCHS}"]), data="data", word_vectors="v").values())


def balanced(groups, paces, capacity, measured=None):
    """Run the trials as the balancer hands them out, and return when the last one ends."""
    now = [0.0]
    events = []
    order = count()
    waiting = [trial for seeds in groups for trial in seeds]
    balancer = Balancer(Paces(measured or paces), lambda: capacity, dict.fromkeys(waiting, 0), clock=lambda: now[0])
    while waiting or events:
        while job := tuple(balancer.choose(waiting)):
            waiting = [trial for trial in waiting if trial not in job]
            pace = paces[job[0].group][balancer.begin(job).form]
            balancer.started(job)
            heapq.heappush(events, (now[0] + pace.seconds, next(order), job, pace, 1))
        assert len(events) <= capacity.workers
        assert sum(event[3].gpu_share for event in events) <= capacity.gpus
        now[0], _, job, pace, epoch = heapq.heappop(events)
        for trial in job:
            balancer.finished_epoch(job, trial, epoch, pace.seconds / len(job))
        if epoch == EPOCHS:
            balancer.end(job)
        else:
            heapq.heappush(events, (now[0] + pace.seconds, next(order), job, pace, epoch + 1))
    return now[0]


def fixed(jobs, capacity):
    """When some jobs end, if each starts as soon as it fits, the GPUs' and the longest first."""
    waiting = sorted(jobs, key=lambda pace: (not pace.gpu_share, -pace.seconds))
    running = []
    now = 0
    while waiting or running:
        free = capacity.gpus - sum(share for _, share in running)
        job = next((pace for pace in waiting if pace.gpu_share <= free), None)
        if job and len(running) < capacity.workers:
            waiting.remove(job)
            running = sorted([*running, (now + EPOCHS * job.seconds, job.gpu_share)])
        else:
            now = running.pop(0)[0]
    return now


def ways_for(forms, seeds):
    """Every way to place one group: so many seeds on a GPU and the rest on CPUs, or all as a pack."""
    split = [[forms["gpu"]] * number + [forms["cpu"]] * (seeds - number) for number in range(seeds + 1)]
    return split + [[forms[form]] for form in PACKED_FORMS if form in forms]


def random_paces(rng):
    cpu = 10 ** rng.uniform(1, 2.5)
    forms = {"cpu": Pace(cpu), "gpu": Pace(cpu * 10 ** rng.uniform(-1.5, 0.7), rng.choice([0.25, 0.5, 1]))}
    return forms | {form: Pace(cpu * 10 ** rng.uniform(-1.2, 0.7), 1) for form in PACKED_FORMS if rng.random() < 0.5}


@pytest.mark.parametrize("seed", range(40))
def test_it_is_within_a_tenth_of_the_best_fixed_placement(plan, seed):
    rng = random.Random(seed)
    groups = plan[: rng.randint(1, 3)]
    capacity = Capacity(rng.choice([2, 4, 8, 32]), rng.choice([1, 1, 2, 4]))
    paces = {seeds[0].group: random_paces(rng) for seeds in groups}
    ways = product(*(ways_for(forms, 5) for forms in paces.values()))  # all-CPU and all-GPU are among these
    best = min(fixed([job for jobs in way for job in jobs], capacity) for way in ways)
    assert balanced(groups, paces, capacity) <= 1.1 * best


@pytest.mark.slow
@pytest.mark.parametrize(("gpu", "graphs"), [(150, None), (60, None), (60, 8), (60, 40), (3, None)])
def test_a_gpu_never_slows_table_5_on_32_cores(plan, gpu, graphs):
    forms = {"cpu": Pace(23), "gpu": Pace(gpu, 0.25), **({"graphs": Pace(graphs, 1)} if graphs else {})}
    paces = {seeds[0].group: forms for seeds in plan}
    capacity = Capacity(32, 1)
    on_gpu = [forms["graphs"]] if graphs else [forms["gpu"]] * 5
    mixes = [fixed(on_gpu * groups + [forms["cpu"]] * 5 * (16 - groups), capacity) for groups in range(17)]
    seconds = balanced(plan, paces, capacity)
    assert seconds <= mixes[0]
    assert seconds <= 1.1 * min(mixes)


def test_real_epochs_correct_a_wrong_measurement(plan):
    real, measured = ({plan[0][0].group: {"cpu": Pace(10), "gpu": Pace(seconds, 1)}} for seconds in (30, 4))
    assert balanced(plan[:1], real, Capacity(2, 1), measured) < 5 * EPOCHS * 30 / 3


def test_a_trial_that_has_begun_keeps_its_kind_of_device_while_there_is_one(plan, tmp_path):
    on_cpu, on_gpu, new = trials = plan[0][:3]
    store = Store(tmp_path)
    finished = {on_cpu: 1, on_gpu: 1, new: 0}
    for trial, device in zip(trials, ("cpu", "Tesla T4", "cpu"), strict=True):
        store.trial(trial.id).describe({"provenance": {"device": device}})

    def forms(gpu_seconds, gpus):
        paces = Paces({new.group: {"cpu": Pace(10), "gpu": Pace(gpu_seconds, 0.25)}})
        balancer = Balancer(paces, lambda: Capacity(8, gpus), finished, devices_so_far(store, finished))
        return {form: set(found) for form, found in trials_by_form(balancer.divide(trials)).items()}

    assert forms(1, gpus=1) == {"cpu": {on_cpu}, "gpu": {on_gpu, new}}
    assert forms(100, gpus=1) == {"cpu": {on_cpu, new}, "gpu": {on_gpu}}
    assert forms(1, gpus=0) == {"cpu": set(trials)}
