"""The rule that gives each trial a GPU or a CPU, and keeps CPU jobs from starving a node's GPU."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.scheduling.placement import Growth, Resources, has_gpu, places_on
from orchestrator.scheduling.schedule import Job
from orchestrator.spec.plan import Trial


@dataclass(frozen=True)
class Seat:
    """Where a job may run."""

    gpu_share: float = 0
    node: str | None = None
    """The node with a GPU whose spare CPUs it takes."""
    avoided: tuple[str, ...] = ()
    """The nodes with a GPU, if it must take CPUs elsewhere."""


def gpu_share(trial: Trial) -> float:
    return trial.configuration.model.gpu_share if trial.configuration.train else 0


class Seating:
    """Says which trial starts next, and where. Trials that gain from a GPU go first, and wait for one."""

    def __init__(
        self, cpus_per_trial: int, nodes: Callable[[], Mapping[str, Resources]], growth: Callable[[], Growth]
    ) -> None:
        """`nodes` gives the live nodes by id, less any GPU that does not work."""
        self._cpus = cpus_per_trial
        self._nodes = nodes
        self._growth = growth
        self._seats: dict[Job, Seat] = {}
        self._chosen = Seat()

    def _places(self, node: Resources, share: float = 0) -> int:
        return places_on(node, {"CPU": self._cpus, "GPU": share})

    def _gpus(self) -> int:
        """Count the GPUs that there are or, if that is more, that may be rented."""
        live = sum(self._places(node, 1) for node in self._nodes().values())
        return max(live, sum(count * self._places(node, 1) for node, count in self._growth().kinds))

    def _seat_on_cpus(self, gpu_shares: Sequence[float]) -> Seat | None:
        """Take a node with no GPU, or else CPUs that the trials with these shares cannot need, or else a new node."""
        nodes = self._nodes()
        with_gpu = {name: node for name, node in nodes.items() if has_gpu(node)}
        seats = list(self._seats.values())
        away = Seat(avoided=tuple(sorted(with_gpu)))
        seated_away = sum(not seat.gpu_share and not seat.node for seat in seats)
        if seated_away < sum(self._places(node) for node in nodes.values() if not has_gpu(node)):
            return away
        for name, node in with_gpu.items():
            kept = min(len(gpu_shares), self._places(node, min(gpu_shares, default=1)))
            if sum(seat.node == name for seat in seats) < self._places(node) - kept:
                return Seat(node=name)
        rentable = sum(count * self._places(node) for node, count in self._growth().kinds if not has_gpu(node))
        # With no node at all, one job asks the cluster for any.
        return away if seated_away < rentable or not seats else None

    def choose(self, trials: Iterable[Trial]) -> Sequence[Trial]:
        """Return the ready trial that should start now, or none if all must wait for room."""
        gpus = self._gpus()
        shares = {trial: gpu_share(trial) if gpus else 0 for trial in trials}
        running = [seat.gpu_share for seat in self._seats.values() if seat.gpu_share]
        free = gpus - sum(running)
        for trial, share in shares.items():
            if 0 < share <= free:
                self._chosen = Seat(share)
                return [trial]
        for_cpu = [trial for trial, share in shares.items() if not share]
        seat = self._seat_on_cpus([*running, *filter(None, shares.values())]) if for_cpu else None
        if seat is None:
            return []
        self._chosen = seat
        return for_cpu[:1]

    def begin(self, job: Job) -> Seat:
        """Count as running the trial that was last chosen."""
        self._seats[job] = self._chosen
        return self._chosen

    def end(self, job: Job) -> None:
        self._seats.pop(job, None)

    @property
    def names_nodes(self) -> bool:
        """Whether a job is tied to some nodes, which may since have gone."""
        return any(seat.node or seat.avoided for seat in self._seats.values())
