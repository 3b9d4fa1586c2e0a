"""Messages for the user. They go to standard error, and are never read as markup."""

import sys
from datetime import timedelta

# The Python API reads a sweep's outcome from the lines that begin with these.
ERROR_PREFIX = "error: "
RESULTS_PREFIX = "Results: "


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
