"""Messages for the user. They go to standard error, and are never read as markup, and show no password."""

import sys
import traceback
from datetime import timedelta

from data_pipelines.errors import redacted

# The Python API reads a sweep's outcome from the lines that begin with these.
ERROR_PREFIX = "error: "
RESULTS_PREFIX = "Results: "
INPUT_FAULT = 2
"""The exit status after bad input."""


def say(message: str) -> None:
    print(redacted(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def show_traceback(error: BaseException) -> None:
    say("".join(traceback.format_exception(error)).rstrip())


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
