"""Share trials between CPUs and GPUs so that the last one ends soonest, by their measured paces."""

import heapq
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.workload.paces import FORMS, MOST_TOGETHER, PACKED_FORMS, Form, Pace, Paces, by_group

_UNKNOWN = Pace(0)
_MOST_TO_MOVE = 100


class Capacity(NamedTuple):
    workers: int
    """How many jobs the CPUs can hold. A job on a GPU needs its CPUs too."""
    gpus: int


class Assignment(NamedTuple):
    trials: tuple[Trial, ...]
    form: Form
    gpu_share: float
    seconds: float


class Division(NamedTuple):
    """The jobs for the GPUs and for the CPUs, each in the order in which they start, and when the last would end."""

    seconds: float
    on_gpu: list[Assignment]
    on_cpu: list[Assignment]


def _rank(division: Division) -> tuple[float, int]:
    return round(division.seconds, 6), len(division.on_gpu)


_Cost = Callable[[Sequence[Assignment]], float]
# Which is scarce decides whether seeds should be packed: the GPUs' time, the CPUs' time, or the time left.
_COSTS: tuple[_Cost, ...] = (
    lambda jobs: sum(job.seconds * job.gpu_share for job in jobs),
    lambda jobs: sum(job.seconds for job in jobs),
    lambda jobs: max(job.seconds for job in jobs),
)


class _Choice(NamedTuple):
    """Some trials as one job on a GPU, or as a job each on the CPUs."""

    on_gpu: Assignment
    on_cpu: list[Assignment]

    def gain(self) -> float:
        return sum(job.seconds for job in self.on_cpu) / (self.on_gpu.seconds * self.on_gpu.gpu_share + 1e-9)

    def length(self) -> float:
        return max(job.seconds for job in self.on_cpu)


def _first_to_fit(jobs: Sequence[Assignment], gpus: float) -> int | None:
    return next((place for place, job in enumerate(jobs) if job.gpu_share <= gpus), None) if gpus > 0 else None


def _simulate(running: Sequence[Assignment], jobs: Iterable[Assignment], capacity: Capacity) -> tuple[Division, float]:
    """Start each job when it fits, the GPUs' first and the longest first. Also return when the CPUs' jobs end."""
    jobs = sorted(jobs, key=lambda job: -job.seconds)
    on_gpu = [job for job in jobs if job.gpu_share]
    on_cpu = [job for job in jobs if not job.gpu_share]
    for_gpu = list(on_gpu)
    for_cpu = on_cpu[::-1]
    now = 0.0
    cpus_end = 0.0
    ends = sorted((job.seconds, job.gpu_share) for job in running)
    taken = sum(job.gpu_share for job in running)
    while ends or for_gpu or for_cpu:
        place = _first_to_fit(for_gpu, capacity.gpus - taken)
        if (place is not None or for_cpu) and len(ends) < capacity.workers:
            job = for_cpu.pop() if place is None else for_gpu.pop(place)
            heapq.heappush(ends, (now + job.seconds, job.gpu_share))
            taken = taken + job.gpu_share
            cpus_end = cpus_end if job.gpu_share else max(cpus_end, now + job.seconds)
        else:
            now, share = heapq.heappop(ends)
            taken -= share
    return Division(now, on_gpu, on_cpu), cpus_end


def _divisions(
    running: Sequence[Assignment], fixed: Sequence[Assignment], choices: Sequence[_Choice], capacity: Capacity
) -> Iterator[Division]:
    """Give the GPUs the first few choices: none, all, as many as gain, and as many as let both sides end together."""

    def cut(count: int) -> tuple[Division, float]:
        jobs = [*fixed, *(choice.on_gpu for choice in choices[:count])]
        jobs += [job for choice in choices[count:] for job in choice.on_cpu]
        return _simulate(running, jobs, capacity)

    def gpus_end_last(count: int) -> bool:
        division, cpus_end = cut(count)
        return division.seconds > cpus_end

    gaining = sum(choice.on_gpu.seconds < sum(job.seconds for job in choice.on_cpu) for choice in choices)
    even = bisect_left(range(len(choices)), True, key=gpus_end_last)
    return (cut(count)[0] for count in sorted({0, max(0, even - 1), even, gaining, len(choices)}))


class Balancer:
    """Says which job starts next, and in what form. It divides the ready trials anew whenever one ends."""

    def __init__(
        self,
        paces: Paces,
        capacity: Callable[[], Capacity],
        finished: Mapping[Trial, int],
        on_gpu: Mapping[Trial, bool] = {},
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`finished` has the epochs that each trial has, and `on_gpu` says where those were trained."""
        self._paces = {group: dict(forms) for group, forms in paces.by_group.items()}
        self.capacity = capacity
        self._clock = clock
        self._finished = dict(finished)
        self._on_gpu = dict(on_gpu)
        self._running: dict[tuple[Trial, ...], Assignment] = {}
        self._timed_from: dict[tuple[Trial, ...], float] = {}
        self._chosen: Assignment | None = None
        self._division: tuple[set[Trial], Division] | None = None

    def _assign(self, trials: Sequence[Trial], form: Form) -> Assignment:
        pace = self._paces.get(trials[0].group, {}).get(form, _UNKNOWN)
        epochs = max(trial.epochs - self._finished.get(trial, 0) for trial in trials)
        return Assignment(tuple(trials), form, pace.gpu_share, epochs * pace.seconds)

    def _on_gpus(self, seeds: Sequence[Trial], cost: _Cost) -> list[Assignment]:
        """Make a group's jobs for a GPU: packed or alone, whichever costs less."""
        paces = self._paces.get(seeds[0].group, {})
        ways = []
        if packed := min(paces.keys() & PACKED_FORMS, key=lambda form: paces[form].seconds, default=None):
            starts = range(0, len(seeds), MOST_TOGETHER)
            ways.append([self._assign(seeds[first : first + MOST_TOGETHER], packed) for first in starts])
        if "gpu" in paces:
            ways.append([self._assign([trial], "gpu") for trial in seeds])
        return min(ways, key=cost, default=[])

    def _options(self, ready: Sequence[Trial], cost: _Cost, gpus: int) -> tuple[list[Assignment], list[_Choice]]:
        """Return the jobs that have only one place, and the choices. A trial that has begun keeps its device."""
        fixed = list[Assignment]()
        choices = list[_Choice]()
        for was_on_gpu in (None, True, False):
            for seeds in by_group(trial for trial in ready if self._on_gpu.get(trial) is was_on_gpu):
                jobs = self._on_gpus(seeds, cost) if gpus and was_on_gpu is not False else []
                if was_on_gpu or not jobs:
                    fixed += jobs or [self._assign([trial], "cpu") for trial in seeds]
                else:
                    choices += [_Choice(job, [self._assign([trial], "cpu") for trial in job.trials]) for job in jobs]
        return fixed, choices

    def divide(self, ready: Sequence[Trial]) -> Division:
        """Try the likeliest divisions, and return the one that ends first. Of equals, it has least on the GPUs."""
        capacity = self.capacity()
        now = self._clock()
        running = [
            job._replace(seconds=max(0, job.seconds - (now - self._timed_from.get(trials, now))))
            for trials, job in self._running.items()
        ]
        options = [self._options(ready, cost, capacity.gpus) for cost in _COSTS]
        divisions = (
            division
            for (fixed, choices), order in product(options, (_Choice.gain, _Choice.length))
            for division in _divisions(running, fixed, sorted(choices, key=order, reverse=True), capacity)
        )
        best = min(divisions, key=_rank)
        # Where a few jobs decide the end, each group is also moved by itself.
        movable = by_group(trial for trial in ready if trial not in self._on_gpu)
        for seeds in movable * 2 if capacity.gpus and len(ready) <= _MOST_TO_MOVE else ():
            others = [job for job in (*best.on_gpu, *best.on_cpu) if job.trials[0] not in seeds]
            moved = (_simulate(running, others + jobs, capacity)[0] for jobs in self._ways(seeds))
            best = min([best, *moved], key=_rank)
        return best

    def _ways(self, seeds: Sequence[Trial]) -> Iterator[list[Assignment]]:
        """Yield the ways to place a group: some of its seeds on the GPUs, alone or packed, and the rest on CPUs."""
        for count, cost in product(range(len(seeds) + 1), _COSTS):
            on_gpus = self._on_gpus(seeds[:count], cost) if count else []
            yield on_gpus + [self._assign([trial], "cpu") for trial in seeds[count if on_gpus else 0 :]]

    def choose(self, trials: Iterable[Trial]) -> Sequence[Trial]:
        """Return the ready trials that should start now as one job, or none if the next must wait for room."""
        capacity = self.capacity()
        ready = list(trials)
        if not ready or len(self._running) >= capacity.workers:
            return ()
        if not (self._division and self._division[0] == set(ready) and self._running):
            self._division = set(ready), self.divide(ready)
        free = capacity.gpus - sum(job.gpu_share for job in self._running.values())
        division = self._division[1]
        place = _first_to_fit(division.on_gpu, free)
        self._chosen = next(iter(division.on_cpu), None) if place is None else division.on_gpu[place]
        return self._chosen.trials if self._chosen else ()

    def begin(self, trials: tuple[Trial, ...]) -> Assignment:
        """Count as running the trials that were last chosen, less any that another sweep has taken."""
        assert self._chosen and self._division
        ready, division = self._division
        ready.difference_update(self._chosen.trials)
        (division.on_gpu if self._chosen.gpu_share else division.on_cpu).remove(self._chosen)
        self._running[trials] = self._assign(trials, self._chosen.form)
        return self._running[trials]

    def started(self, trials: tuple[Trial, ...]) -> None:
        self._timed_from[trials] = self._clock()

    def finished_epoch(self, trials: tuple[Trial, ...], trial: Trial, epoch: int, seconds: float | None) -> None:
        """Correct the pace by a real epoch, which also shows what the other jobs on the node cost it."""
        form = self._running[trials].form
        paces = self._paces.get(trial.group, {})
        self._finished[trial] = epoch
        self._on_gpu[trial] = form != "cpu"
        if seconds and form in paces:
            paces[form] = paces[form]._replace(seconds=seconds * len(trials))
        self._running[trials] = self._assign(trials, form)
        self.started(trials)

    def end(self, trials: tuple[Trial, ...]) -> None:
        self._running.pop(trials, None)
        self._timed_from.pop(trials, None)
        self._division = None


def devices_so_far(store: Store, finished: Mapping[Trial, int]) -> dict[Trial, bool]:
    """Say of each trial that has begun whether it began on a GPU."""
    begun = (trial for trial, epochs in finished.items() if epochs)
    return {trial: store.trial(trial.id).description()["provenance"].get("device", "cpu") != "cpu" for trial in begun}


def trials_by_form(division: Division) -> dict[Form, list[Trial]]:
    jobs = [*division.on_gpu, *division.on_cpu]
    by_form = {form: [trial for job in jobs if job.form == form for trial in job.trials] for form in FORMS}
    return {form: trials for form, trials in by_form.items() if trials}


def count_forms(division: Division) -> str:
    return "; ".join(f"{len(trials)} on {FORMS[form]}" for form, trials in trials_by_form(division).items())
