"""The errors that users see, and help with their wording."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

REPAIR = "For a store, run `treesweep verify OUT --repair`, and then the sweep's command, which makes it again"
_EXTRAS = {"transformers": "encoders", "benepar": "gold"}
_MOST_LISTED = 20
_NEAREST = 5
_LONGEST_LOGIN = 5000
# Users type passwords with any character in them, and a URI that was taken for a path has lost one of its slashes.
_LOGIN = re.compile(
    r"""(?P<scheme> \w://? )
    (?: [^\s/:]* : (?! \d+ /[^\s@?]* \?\w+= ) \S*? @  # USER:PASSWORD@, but not HOST:PORT/PATH?OPTION=A@
      | [^\s/:\[]* : (?! \d+\b | \s ) .*? @           # the same with spaces, unless it begins as HOST:PORT does
      | (?: (?<=http://) | (?<=https://) ) [^\s/]* @  # TOKEN@. In Azure's URIs, that would be the container
    )
    (?! (?: (?! \?\w+= ) \S )* @ )                    # no other @ follows before the options
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_OPTION = re.compile(
    r"(?<=[?&;])([\w-]*(?:password|passwd|pwd|secret|token|signature|access_key)[\w-]*|sig|odbc_connect)=[^&\s]+",
    re.IGNORECASE,
)


def redacted(text: str) -> str:
    """Remove the login, and the value of any secret option, from every URI in the text."""
    without_logins = _LOGIN.sub(r"\g<scheme>", text)
    return _SECRET_OPTION.sub(r"\1=...", without_logins)


class InputError(Exception):
    """A fault in the user's input. The command prints the message alone and exits with 2."""

    def __str__(self) -> str:
        return redacted(super().__str__())


class Damaged(InputError):
    """A file that treesweep wrote is missing, or is not as it was written."""

    def __init__(self, path: object, cause: str = "its checksum does not match") -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: missing or damaged ({self.cause}). {REPAIR}"


class StorageError(OSError):
    """A disk is full, or a bucket refuses or stays unreachable. All work stops, and no trial is at fault."""


def unknown(kind: str, given: object, choices: Iterable[str]) -> str:
    """Say that `given` is none of `choices`, and suggest the nearest."""
    known = list(choices)
    text = str(given).lower()
    nested = [choice for choice in known if choice.endswith(f".{text}")]
    nested = nested or get_close_matches(text, known, n=1, cutoff=0.8)
    # A key is often given without its prefix, and misspelt as well.
    nested = nested or [
        choice for choice in known if "." in choice and get_close_matches(text, [choice.rpartition(".")[2]], cutoff=0.8)
    ]
    nearest = nested or get_close_matches(text, known, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    if len(known) > _MOST_LISTED:
        near = dict.fromkeys([*nested, *get_close_matches(text, known, n=_NEAREST, cutoff=0)])
        listed = ", ".join(list(near)[:_NEAREST])
        return f"unknown {kind} {shorten(str(given))!r}.{hint} The nearest of {len(known)}: {listed}"
    return f"unknown {kind} {shorten(str(given))!r}.{hint} Choose from: {', '.join(known)}"


def shorten(text: str, width: int = 80) -> str:
    # A password that was cut short could no longer be recognised.
    text = redacted(text[: width + _LONGEST_LOGIN])
    return text if len(text) <= width else text[: width - 3] + "..."


def one_line(error: object, width: int = 300) -> str:
    """Shorten another library's error message to one line, for use inside a treesweep message."""
    return shorten(" ".join(str(error).split()), width)


def missing_extra(module: str) -> str | None:
    """Return an installation hint if `module` is missing, else None. The module is not imported."""
    command = f"pip install 'treesweep[{_EXTRAS[module]}]'"
    return None if find_spec(module) else f"this needs {module}: {command}, or in a clone of treesweep, make extras"
