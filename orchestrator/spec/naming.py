"""The names of a grid's configurations, and `only=`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from data_pipelines.errors import InputError, unknown
from orchestrator.spec.distributions import Drawn
from orchestrator.spec.settings import Configuration, check_name
from orchestrator.spec.values import Values


class NothingLeft(InputError):
    """Of a grid, or of a pattern. More samples of a search space may mend that."""


def dotted(configuration: Configuration) -> dict[str, Any]:
    model, train = (configuration.model.model_dump(), configuration.train.model_dump() if configuration.train else {})
    return {
        "model": configuration.family.replace(":", ".").partition("@")[0],  # as it may stand in a name
        **{f"model.{key}": value for key, value in model.items()},
        **{f"train.{key}": value for key, value in train.items()},
        **{key: "+".join(value) if isinstance(value, tuple) else value for key, value in configuration.staging},
    }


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
        own = dotted(configuration)
        suffixes = [f"{key.rpartition('.')[2]}-{own.get(key)}" for key in differing[configuration.name]]
        name = "_".join([configuration.name, *suffixes])
        try:
            named.append(replace(configuration, name=check_name(name)))
        except ValueError as error:
            raise InputError(f"{origin}: the configuration {name!r}: {error}") from None
    names = [configuration.name.lower() for configuration in named]
    if len(set(names)) < len(names):
        raise InputError(f"{origin}: two configurations are named {max(names, key=names.count)!r}")
    return named


def beside(rows: Sequence[Configuration], added: Sequence[Configuration], origin: str) -> list[Configuration]:
    """The grid's rows keep their names, which its stages and published figures use. A subclass may inherit one."""
    taken = {row.name.lower() for row in rows}
    renamed = [
        replace(own, name=f"{type(own.model).__name__}_{own.name}") if own.name.lower() in taken else own
        for own in told_apart(list(dict.fromkeys(added)), origin)
    ]
    return told_apart([*rows, *renamed], origin)[len(rows) :]


def sample_name(name: str, values: Values) -> str:
    """With what was drawn for it, unless the name says so already. It then passes for no other grid's row."""
    drawn = {key.rpartition(".")[2]: own.value for key, own in values.items() if isinstance(own.value, Drawn)}
    said = name.lower().split("_")
    return "_".join([name, *(f"{key}-{text}" for key, text in drawn.items() if text.lower() not in said)])


def named_by(patterns: Sequence[str], stems: Mapping[str, str]) -> set[str]:
    """`stems` has each configuration's name, and that without what was drawn. A pattern may match either."""
    kept: set[str] = set()
    for pattern in patterns:
        found = {name for name in stems for own in (name, stems[name]) if fnmatchcase(own.lower(), pattern.lower())}
        if not found:
            raise NothingLeft(f"only=: {unknown('configuration', pattern, stems)}")
        kept |= found
    return kept
