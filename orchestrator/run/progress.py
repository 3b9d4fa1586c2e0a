"""The progress of a sweep, or of a preparation: one live view on a terminal, and plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markup import escape
from rich.progress import Progress as Bar
from rich.progress_bar import ProgressBar
from rich.text import Text

from data_pipelines.errors import shorten
from orchestrator.console import clock, say
from orchestrator.spec.plan import Trial
from orchestrator.store.claims import Activity

_SECONDS_BETWEEN_LINES = 30
_SECONDS_OF_SILENCE = 60
_RUNNING_SHOWN = 12
_SECONDS_THAT_HIDE_THE_START = 600


class Progress:
    def __init__(self, pending: Mapping[Trial, int], *, total: int) -> None:
        """`pending` has the epochs already finished by each trial that will run."""
        self._left = {trial: trial.epochs - finished for trial, finished in pending.items()}
        self._total = total
        self._failed = 0
        self._epochs_to_train = sum(self._left.values())
        self._epochs_trained = 0
        self._running: dict[Trial, str] = {}
        self._began = self._last_line = self._last_epoch = time.monotonic()
        self._warm: tuple[float, int] | None = None
        """The time and the count of epochs when the first workers had each finished one, and so had started up."""
        self._over = threading.Event()
        self._live = None
        console = Console(stderr=True)
        if sys.stderr.isatty() and not console.is_dumb_terminal:
            self._live = Live(console=console, get_renderable=self._view, refresh_per_second=2, transient=True)

    def __enter__(self) -> Self:
        self._began = self._last_line = self._last_epoch = time.monotonic()
        if self._live:
            self._live.start()
        else:
            threading.Thread(target=self._break_silences, daemon=True).start()
        return self

    def _break_silences(self) -> None:
        """Print a line whenever a long epoch has left a log silent."""
        while not self._over.wait(_SECONDS_OF_SILENCE / 10):
            if time.monotonic() - self._last_line >= _SECONDS_OF_SILENCE:
                self._last_line = time.monotonic()
                running = shorten(", ".join(trial.label for trial in list(self._running)), 100)
                say(f"[{self._summary()}] {f'training {running}' if running else 'waiting for a worker'}")

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._live:
            self._live.stop()

    def started(self, trial: Trial) -> None:
        self._running[trial] = f"{trial.label}: starting"

    def finished_epoch(self, trial: Trial, epoch: int, metrics: Mapping[str, float]) -> None:
        self._epochs_trained += 1
        self._last_epoch = now = time.monotonic()
        if not self._warm and self._epochs_trained >= len(self._running):
            self._warm = now, self._epochs_trained
        self._left[trial] = trial.epochs - epoch
        loss = f", loss {metrics['loss']:.3f}" if "loss" in metrics else ""
        self._running[trial] = line = f"{trial.label}: epoch {epoch}/{trial.epochs}{loss}"
        if epoch == trial.epochs:
            self._end(trial)
        if not self._live and (epoch == trial.epochs or now - self._last_line > _SECONDS_BETWEEN_LINES):
            self._last_line = now
            say(f"[{self._summary()}] {line}")

    def lost(self, trial: Trial) -> None:
        self._running.pop(trial, None)

    def failed(self, trial: Trial, cause: str) -> None:
        self._failed += 1
        self._end(trial)
        say(f"failed: {trial.label}: {cause}")

    def _end(self, trial: Trial) -> None:
        self._left.pop(trial, None)
        self._running.pop(trial, None)

    def _seconds_left(self) -> float | None:
        if self._warm and self._epochs_trained >= 2 * self._warm[1]:
            pace = (self._last_epoch - self._warm[0]) / (self._epochs_trained - self._warm[1])
        elif self._last_epoch - self._began > _SECONDS_THAT_HIDE_THE_START:
            pace = (self._last_epoch - self._began) / self._epochs_trained
        else:
            return None
        return max(0, pace * sum(list(self._left.values())) - (time.monotonic() - self._last_epoch))

    def activity(self) -> Activity:
        return Activity(training=[trial.id for trial in list(self._running)], seconds_left=self._seconds_left())

    def _summary(self) -> str:
        now = time.monotonic()
        left = list(self._left.values())
        parts = [f"{self._total - len(left) - self._failed}/{self._total} trials done"]
        if self._failed:
            parts.append(f"{self._failed} failed")
        parts.append(f"{clock(now - self._began)} elapsed")
        seconds = self._seconds_left()
        if seconds is not None:
            parts.append(f"about {clock(seconds)} left")
        return ", ".join(parts)

    def _view(self) -> RenderableType:
        # This runs on rich's thread, so it copies what the sweep may change.
        running = list(self._running.values())
        lines = [f"  {line}" for line in running[:_RUNNING_SHOWN]] or ["  waiting for a worker"]
        if len(running) > _RUNNING_SHOWN:
            lines.append(f"  and {len(running) - _RUNNING_SHOWN} more")
        bar = ProgressBar(self._epochs_to_train, self._epochs_to_train - sum(list(self._left.values())), width=60)
        return Group(Text(self._summary(), style="bold"), bar, Text("\n" + "\n".join(lines)))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar, and yield its `update(done, total)` function."""
    shown = sys.stderr.isatty()
    last_line = -float(_SECONDS_BETWEEN_LINES)
    with Bar(console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(escape(title), total=None)

        def update(done: int, total: int) -> None:
            nonlocal last_line
            bar.update(task, completed=done, total=total)
            if not shown and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                say(f"{title}: {done / total:.0%}")

        yield update
