"""A table whose cells are still numbers. `reports/formats.py` writes it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    value: float | None = None
    """The value, or None if it cannot be had."""
    std: float | None = None
    format: str = ".1f"
    """A format of Python's, or `mark` for a value of 1 or 0 that is shown as a star or not at all."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Number]]
    notes: Sequence[str]
