"""Share a list's work among forked processes, which inherit the loaded parser."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, Generic, Self, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Fewer items than this for each process are quicker done at home.
_LEAST_SHARE = 100
_work: Callable[[Any], Any]


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, signal.SIG_DFL)  # only the parent says that it was stopped
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do_share(items: Sequence[Any]) -> Any:
    return _work(items)


def _gather(shares: Iterable[Sequence[_Result]]) -> list[_Result]:
    hands = list(shares)
    count = len(hands)
    return [hands[place % count][place // count] for place in range(sum(map(len, hands)))]


class OnCores(Generic[_Item, _Result]):
    """Does `work`, which gives a result for each item, on several cores. No process starts until it is needed."""

    def __init__(self, work: Callable[[Sequence[_Item]], list[_Result]], cores: int) -> None:
        self._work = work
        self._cores = cores
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def _begin(self, items: Sequence[_Item]) -> Callable[[], list[_Result]]:
        """Return a function that waits for the results."""
        count = min(self._cores, len(items) // _LEAST_SHARE)
        if count < 2:
            return partial(self._work, items)
        if not self._pool:
            forking = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(self._cores, forking, _start_worker, (self._work,))
        # They are dealt like cards, so that a run of long sentences is shared too.
        return partial(_gather, self._pool.map(_do_share, [items[first::count] for first in range(count)]))

    def map(self, blocks: Iterable[Sequence[_Item]], *, read_ahead: bool) -> Iterator[list[_Result]]:
        """Yield each block's results. With `read_ahead`, the cores have the next block while these are used."""
        begun = deque[Callable[[], list[_Result]]]()
        try:
            for items in blocks:
                begun.append(self._begin(items))
                if len(begun) > 1 or not read_ahead:
                    yield begun.popleft()()
            for results in begun:
                yield results()
        except BrokenProcessPool:
            raise OSError("a process that was parsing was killed, perhaps for lack of memory. Try --jobs 1") from None
