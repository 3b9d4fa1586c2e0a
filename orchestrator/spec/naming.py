"""The names of a grid's configurations, and `only=`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from data_pipelines.errors import InputError, unknown
from orchestrator.spec.distributions import Drawn
from orchestrator.spec.settings import Configuration, check_name
from orchestrator.spec.values import Values

_WITHOUT = ("-", "!")


class NothingLeft(InputError):
    """A grid or a pattern leaves no configuration. More samples of a search space may mend that."""


def as_name(text: str) -> str:
    """Make any text fit to name a folder."""
    return re.sub(r"[^\w.+-]|^\W", "_", text)


def dotted(configuration: Configuration) -> dict[str, Any]:
    model = configuration.model.model_dump()
    train = configuration.train.model_dump() if configuration.train else {}
    staging = configuration.staging.model_dump(exclude={"teachers"})
    return {
        "model": configuration.family.replace(":", ".").partition("@")[0],  # as it may stand in a name
        **{f"model.{key}": value for key, value in model.items()},
        **{f"train.{key}": value for key, value in train.items()},
        **{key: "+".join(value) if isinstance(value, tuple) else value for key, value in staging.items()},
        "teachers": re.sub(r"[^\w.+-]+", "-", "+".join(configuration.staging.teacher_entries)).strip("-") or "none",
    }


def check_names(configurations: Iterable[Configuration], origin: str) -> None:
    names = [configuration.name for configuration in configurations]
    for name in names:
        try:
            check_name(name)
        except ValueError as error:
            raise InputError(f"{origin}: the configuration {name!r}: {error}") from None
    names = list(map(str.lower, names))
    if len(set(names)) < len(names):
        raise InputError(f"{origin}: two configurations are named {max(names, key=names.count)!r}")


def told_apart(configurations: Sequence[Configuration], origin: str) -> list[Configuration]:
    """Where names coincide, append the settings that differ."""
    namesakes = defaultdict(list)
    for configuration in configurations:
        namesakes[configuration.name].append(dotted(configuration))
    differing = {
        name: [key for key in group[0] if any(other.get(key) != group[0][key] for other in group)]
        for name, group in namesakes.items()
    }
    named = []
    for configuration in configurations:
        values = dotted(configuration)
        suffixes = [f"{key.rpartition('.')[2]}-{values.get(key)}" for key in differing[configuration.name]]
        named.append(replace(configuration, name="_".join([configuration.name, *suffixes])))
    check_names(named, origin)
    return named


def beside(rows: Sequence[Configuration], added: Sequence[Configuration], origin: str) -> list[Configuration]:
    """Rename `added` rows that clash, as a subclass may. The grid's names stay: stages and paper figures use them."""
    taken = {row.name.lower() for row in rows}
    renamed = [
        replace(row, name=f"{type(row.model).__name__}_{row.name}") if row.name.lower() in taken else row
        for row in told_apart(list(dict.fromkeys(added)), origin)
    ]
    return told_apart([*rows, *renamed], origin)[len(rows) :]


def sample_name(name: str, values: Values) -> str:
    """Append the drawn values that the name lacks, so that a sample cannot pass for another grid's row."""
    drawn = {key.rpartition(".")[2]: given.value for key, given in values.items() if isinstance(given.value, Drawn)}
    parts = name.lower().split("_")
    return "_".join([name, *(f"{key}-{text}" for key, text in drawn.items() if text.lower() not in parts)])


def named_by(patterns: Sequence[str], stems: Mapping[str, str]) -> set[str]:
    """Return the names that match a pattern, in full or by their stem: the name without its drawn values.

    A pattern that starts with `-` or `!` leaves its matches out. If all are such, the rest are kept.
    """
    kept: set[str] = set() if any(not pattern.startswith(_WITHOUT) for pattern in patterns) else set(stems)
    left_out: set[str] = set()
    for pattern in patterns:
        glob = pattern[1:] if pattern.startswith(_WITHOUT) else pattern
        matches = {name for name in stems for form in (name, stems[name]) if fnmatchcase(form.lower(), glob.lower())}
        if not matches:
            raise NothingLeft(f"only=: {unknown('configuration', glob, stems)}")
        (kept if glob == pattern else left_out).update(matches)
    if not kept - left_out:
        raise NothingLeft(f"only={','.join(patterns)} leaves no configuration")
    return kept - left_out
