"""Messages for the user. They go to standard error, and are never read as markup."""

import sys
from datetime import timedelta


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
