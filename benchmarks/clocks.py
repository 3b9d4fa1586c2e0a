"""The time of an action."""

import resource
import time
from collections.abc import Callable


def cpu_seconds(action: Callable[[], object]) -> float:
    """Count this process's time, and that of the processes that it waited for."""

    def spent() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    began = spent()
    action()
    return spent() - began


def wall_seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
