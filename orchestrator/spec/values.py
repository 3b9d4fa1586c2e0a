"""Settings as the user gave them, under dotted keys, and their check against a typed class."""

import os
from collections.abc import Iterable, Iterator, Mapping
from types import NoneType
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError, shorten, unknown
from data_pipelines.storage.remote import has_password

_Typed = TypeVar("_Typed", bound=BaseModel)
VARIABLES = {"out": "TREESWEEP_OUT", "tracking_uri": "TREESWEEP_TRACKING_URI"}
"""A cluster's files set these defaults, so that a command there is the same as on a laptop."""


class Given(NamedTuple):
    value: Any
    origin: str
    """Where it was written, for messages."""


Values = dict[str, Given]


def from_environment(key: str) -> str | None:
    return os.environ.get(VARIABLES[key]) or None


def is_nothing(value: object) -> bool:
    return str(value).lower() in ("null", "none", "~")


def flatten(mapping: Any, origin: str, *, whole: Iterable[str] = ()) -> Values:
    """Turn nested mappings into dotted keys, except those under the keys of `whole`."""
    if not isinstance(mapping, dict):
        found = shorten(repr(mapping)) if mapping else "nothing"
        raise InputError(f"{origin}: expected lines of 'key: value', found {found}")
    values: Values = {}
    for key, value in mapping.items():
        if isinstance(value, dict) and key not in whole:
            inner = {f"{key}.{name}": given for name, given in flatten(value, origin).items()}
        else:
            inner = {key: Given(value, origin)}
        if twice := inner.keys() & values.keys():
            raise InputError(f"{origin}: the key {min(twice)!r} is given twice")
        values |= inner
    return values


def under(prefix: str, values: Mapping[str, Given]) -> Values:
    return {key.removeprefix(prefix): given for key, given in values.items() if key.startswith(prefix)}


def _leaves(kind: type[BaseModel]) -> Iterator[tuple[str, Any]]:
    for name, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from ((f"{name}.{key}", annotation) for key, annotation in _leaves(field.annotation))
        else:
            yield name, field.annotation


def _choices(annotation: Any) -> tuple[Any, ...]:
    """Return the words that a Literal setting allows, or an empty tuple for any other setting."""
    literals = [option for option in (annotation, *get_args(annotation)) if get_origin(option) is Literal]
    return get_args(literals[0]) if literals else ()


def keys_of(kind: type[BaseModel], prefix: str = "") -> list[str]:
    return [prefix + key for key, _ in _leaves(kind)]


def check_keys(values: Mapping[str, Given], known: Iterable[str], prefix: str = "") -> None:
    choices = [prefix + key for key in known]
    for key, given in values.items():
        if prefix + key not in choices:
            raise InputError(f"{given.origin}: {unknown('key', prefix + key, choices)}")


def typed(kind: type[_Typed], values: Mapping[str, Given], *, origin: str, prefix: str = "") -> _Typed:
    """Validate the values as a `kind`. An error that lies in no single value names `origin`."""
    annotations = dict(_leaves(kind))
    check_keys(values, annotations, prefix)
    nested: dict[str, Any] = {}
    for key, (value, _) in values.items():
        *parents, last = key.split(".")
        target = nested
        for parent in parents:
            target = target.setdefault(parent, {})
        if _choices(annotations[key]) and isinstance(value, str):
            value = value.lower()
        optional = NoneType in get_args(annotations[key])
        # data=none must not come to mean the generated corpus.
        target[last] = None if optional and key != "data" and is_nothing(value) else value
    try:
        return kind.model_validate(nested)
    except ValidationError as error:
        fault = error.errors()[0]
        location = ".".join(map(str, fault["loc"]))
        problem = fault["msg"].removeprefix("Value error, ")
        key = next((key for key in values if f"{location}.".startswith(f"{key}.")), "")
        if not key:
            raise InputError(f"{origin}: {prefix + location + ': ' if location else ''}{problem}") from None
        if fault["type"] == "literal_error" and (choices := _choices(annotations[key])):
            problem = unknown(f"value of {prefix}{key}", values[key].value, map(str, choices))
        else:
            text = str(values[key].value)
            shown = "..." if has_password(text) else shorten(text)
            problem = f"{prefix}{key}={shown}: {problem[0].lower()}{problem[1:]}"
        if prefix in ("model.", "train.") and location == key and "," in str(values[key].value):
            problem += " (to try several values, list them under configs in a grid file)"
        raise InputError(f"{values[key].origin}: {problem}") from None
