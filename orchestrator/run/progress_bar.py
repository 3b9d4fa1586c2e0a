"""The progress of one task: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from orchestrator.console import say

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar, and yield its `update(done, total)` function."""
    shown, last_line = sys.stderr.isatty(), -float(_SECONDS_BETWEEN_LINES)
    with Progress(console=Console(stderr=True), disable=not shown) as bar:
        task = bar.add_task(escape(title), total=None)

        def update(done: int, total: int) -> None:
            nonlocal last_line
            bar.update(task, completed=done, total=total)
            if not shown and time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                say(f"{title}: {done / total:.0%}")

        yield update
