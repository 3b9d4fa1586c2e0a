"""A table whose cells are still numbers. `reports/formats.py` writes it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    value: float | None = None
    """The value, or None if it cannot be had."""
    std: float | None = None
    format: str = ".1f"
    """A format of Python's; `mark` for a 1 or 0, shown as a star or not at all; or `lead`, marked unless above 0."""


class Detail(str):
    """A note that the result files have and the terminal leaves out, since the table can be read without it."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Number]]
    notes: Sequence[str]
