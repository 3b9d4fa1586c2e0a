"""Which trials run next, and what becomes of one whose worker dies. It knows nothing of Ray."""

import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Protocol

from orchestrator.console import say
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Activity, Claims
from orchestrator.store.layout import Store
from orchestrator.workload.forms import MOST_TOGETHER

Job = tuple[Trial, ...]
"""The trials that one worker trains at once."""

# Deaths in a row with no epoch gained. A node is seldom lost through a trial's fault, and spot nodes are lost often.
MOST_DEATHS = {"worker": 4, "node": 20}
_SECONDS_BETWEEN_LOOKS = (1.0, 3.0)


class Listener(Protocol):
    """A receiver of trial events.

    It may also have `lost(trial)`, called when a trial is queued again, and `stepped(trial, loss)`, called now and
    then within a long epoch.
    """

    def started(self, trial: Trial) -> None: ...

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None: ...

    def failed(self, trial: Trial, cause: str) -> None: ...


class ProgressListener(Listener, Protocol):
    """A listener that shows progress while it is entered, and can tell other commands of it."""

    def __enter__(self) -> object: ...

    def __exit__(self, *_: object) -> None: ...

    def activity(self) -> Activity: ...


class Schedule:
    """The queue of trials. A trial is handed out once its stages have ended, if no other sweep has claimed it.

    A trial whose stage failed then fails, and says so. Trials in `afresh` are trained from the start, even if done.
    The seeds of a `packable` configuration are handed out together, unless `choose` picks the jobs.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        store: Store,
        claims: Claims,
        listener: Listener,
        *,
        afresh: Collection[Trial] = (),
        packable: Callable[[Trial], bool] = lambda trial: False,
        choose: Callable[[Iterator[Trial]], Sequence[Trial]] | None = None,
    ) -> None:
        self._packable = packable
        self._choose = choose or self._in_order
        self._store = store
        self._claims = claims
        self._listener = listener
        self._waiting = {trial.id: trial for trial in trials}
        self._unsettled = set(self._waiting)
        # Of two trials that differ only in their decoder, the later waits for the earlier's weights.
        places = {trial.id: place for place, trial in enumerate(trials)}
        self._awaited = {
            trial.id: [stage.id for stage in trial.stages]
            + [other.id for other in trial.with_other_decoders() if places.get(other.id, place) < place]
            for place, trial in enumerate(trials)
        }
        self._afresh = {trial.id for trial in afresh}
        self._to_rewind = set(self._afresh)
        self._deaths: dict[str, Counter[str]] = {}
        self._elsewhere: set[str] = set()
        self._next_poll = 0.0
        self._told_of_others = False

    @property
    def is_over(self) -> bool:
        return not self._unsettled

    def _ready(self) -> Iterator[Trial]:
        for trial in self._waiting.values():
            if trial.id not in self._elsewhere and self._unsettled.isdisjoint(self._awaited[trial.id]):
                yield trial

    def _in_order(self, ready: Iterator[Trial]) -> list[Trial]:
        first = next(ready, None)
        if not first:
            return []
        siblings = (trial for trial in ready if trial.group == first.group)
        return [first, *islice(siblings, MOST_TOGETHER - 1 if self._packable(first) else 0)]

    def _poll_claims(self) -> None:
        self._elsewhere = self._claims.claimed_elsewhere() & self._waiting.keys()
        # A random delay, so that two sweeps that withdrew from one trial do not collide again.
        self._next_poll = time.monotonic() + random.uniform(*_SECONDS_BETWEEN_LOOKS)
        if self._elsewhere and not self._told_of_others:
            self._told_of_others = True
            say("Another sweep is training some of these trials. This one takes the rest, and then waits for them.")

    def next_job(self) -> Job | None:
        """Claim and return the next job, or None if nothing can start now."""
        if self._elsewhere and time.monotonic() > self._next_poll:
            self._poll_claims()
        while wanted := self._choose(self._ready()):
            ours = self._claims.claim([trial.id for trial in wanted])
            if refused := {trial.id for trial in wanted} - ours:
                self._poll_claims()
                self._elsewhere |= refused
            if job := tuple(trial for trial in wanted if trial.id in ours and self._take(trial)):
                return job
        return None

    def _take(self, trial: Trial) -> bool:
        """Take a trial off the queue. Return False if it has been finished in the meantime."""
        del self._waiting[trial.id]
        folder = self._store.trial(trial.id)
        if trial.id in self._to_rewind:
            self._to_rewind.remove(trial.id)
            folder.state_file.unlink(missing_ok=True)
        if trial.id not in self._afresh and folder.finished_epochs() >= trial.epochs:
            self.finished_epoch(trial, trial.epochs, {})
            return False
        return True

    def _settle(self, trial: Trial) -> None:
        self._unsettled.remove(trial.id)
        self._claims.release([trial.id])

    def started(self, job: Job) -> None:
        for trial in job:
            self._listener.started(trial)

    def stepped(self, trial: Trial, loss: float) -> None:
        getattr(self._listener, "stepped", lambda *_: None)(trial, loss)

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None:
        self._deaths.pop(trial.id, None)
        if epoch == trial.epochs:
            self._settle(trial)
        self._listener.finished_epoch(trial, epoch, metrics)

    def failed(self, trial: Trial, cause: str) -> None:
        """Give up on a trial, since a retry would fail in the same way."""
        self._settle(trial)
        self._listener.failed(trial, cause)

    def put_back(self, job: Job) -> None:
        """Put a job's unfinished trials at the front of the queue, and keep their claims."""
        for trial in (trial for trial in job if trial.id in self._unsettled):
            self._waiting = {trial.id: trial} | self._waiting
            getattr(self._listener, "lost", lambda _: None)(trial)

    def died(self, job: Job, cause: str, *, with_node: bool) -> None:
        lost = "node" if with_node else "worker"
        for trial in (trial for trial in job if trial.id in self._unsettled):
            deaths = self._deaths.setdefault(trial.id, Counter())
            deaths[lost] += 1
            if deaths[lost] < MOST_DEATHS[lost]:
                say(f"{trial.label} lost its {lost}, and will go on from its last epoch")
                self.put_back((trial,))
            else:
                message = f"its {lost} died {deaths[lost]} times with no epoch gained: {cause}"
                self._store.trial(trial.id).write_failure(message)
                self.failed(trial, message)
