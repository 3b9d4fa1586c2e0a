"""Values such as `loguniform(1e-4, 1e-2)`, which a search draws."""

import math
import re
from typing import NamedTuple

import numpy as np

from data_pipelines.errors import InputError, shorten, unknown
from orchestrator.spec.values import Given

_KINDS = ("uniform", "loguniform", "randint", "choice")
_CALL = re.compile(r"\s*(?:tune\.)?([a-z_]+)\s*\((.*?)(\))?\s*", re.IGNORECASE | re.DOTALL)
_LARGEST = 10**9


class Distribution(NamedTuple):
    kind: str
    arguments: tuple[str, ...]


class Drawn(str):
    """A value that came from a distribution."""


def _fault_in_bounds(kind: str, arguments: tuple[str, ...]) -> str | None:
    try:
        low, high = map(int if kind == "randint" else float, arguments)
    except ValueError:
        return f"expected two {'whole ' if kind == 'randint' else ''}numbers, the least and the most"
    if not -_LARGEST <= low < high <= _LARGEST or math.isclose(low, high):
        return f"the first number must be less than the second, and both within {_LARGEST:,} of zero"
    return "its numbers must be above zero" if kind == "loguniform" and low <= 0 else None


def distribution_of(key: str, given: Given) -> Distribution | None:
    """Parse a value as a distribution, or return None if it is a plain value."""
    if not isinstance(given.value, str) or not (call := _CALL.fullmatch(given.value)):
        return None
    kind = call[1].lower()
    where = f"{given.origin}: {key}={shorten(given.value)}"
    if kind not in _KINDS:
        raise InputError(f"{where}: {unknown('distribution', kind, _KINDS)}")
    if not call[3]:
        raise InputError(f"{where}: the bracket is not closed. Within {{ }} or [ ], put the value in quotes")
    arguments = tuple(part.strip(" \t\n[]'\"") for part in call[2].split(","))
    fault = ("" if all(arguments) else "a value is empty") if kind == "choice" else _fault_in_bounds(kind, arguments)
    if fault:
        raise InputError(f"{where}: {fault}")
    return Distribution(kind, arguments)


def draw(distribution: Distribution, count: int, seed: int) -> list[str] | list[int] | list[float]:
    """Draw the values that Ray Tune's samplers would. A larger `count` begins with the same ones."""
    kind, arguments = distribution
    rng = np.random.RandomState(seed)  # its stream is the same in every release of NumPy
    if kind == "choice":
        return [arguments[rng.choice(len(arguments))] for _ in range(count)]
    if kind == "randint":
        return [int(rng.randint(int(arguments[0]), int(arguments[1]) + 1)) for _ in range(count)]
    low, high = map(float, arguments)
    if kind == "uniform":
        return [rng.uniform(low, high) for _ in range(count)]
    return [float(np.exp(rng.uniform(np.log(low), np.log(high)))) for _ in range(count)]
