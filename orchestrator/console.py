"""Messages for the user. They go to standard error, and are never read as markup."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")
