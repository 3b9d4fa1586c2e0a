"""Write the reference pages that come from the source. `make docs` runs this, and a test fails if they are stale."""

import inspect
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
from unittest.mock import patch

import griffe
from pydantic import BaseModel

from models.config import TrainSettings
from models.registry import FAMILIES, config_class
from orchestrator.cli import parsers
from orchestrator.spec.load import load_spec
from orchestrator.spec.settings import Staging, SweepSettings

ROOT = Path(__file__).parents[2]
_NOTICE = "<!-- `make docs` writes this page from the source. Edit the source, not the page. -->"


@cache
def _package(name: str) -> Any:
    return griffe.load(name, search_paths=[ROOT])


def _source_of(path: str) -> Any:
    package, _, rest = path.partition(".")
    return _package(package)[rest]


def _text(documented: Any) -> str:
    return str(documented.docstring.value) if documented.docstring else ""


def _meaning(settings: type[BaseModel], key: str) -> str:
    """Find a setting's docstring, in its class or in the nearest base that has one."""
    for owner in (owner for owner in settings.__mro__ if key in vars(owner).get("__annotations__", ())):
        if text := _text(_source_of(f"{owner.__module__}.{owner.__name__}.{key}")):
            return " ".join(text.split())
    raise ValueError(f"{settings.__name__}.{key} needs a docstring")


def _choices(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


def _value(value: object) -> str:
    if value in (None, "", ()) or isinstance(value, BaseModel):
        return "none"
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return f"`{text.lower() if isinstance(value, bool) else text}`"


def _key_rows(defaults: BaseModel, prefix: str) -> Iterator[str]:
    for key, field in type(defaults).model_fields.items():
        value = getattr(defaults, key)
        if isinstance(value, BaseModel) and not prefix:
            yield from _key_rows(value, f"{key}.")
        else:
            choices = ", ".join(map(_value, _choices(field.annotation)))
            meaning = _meaning(type(defaults), key) + (f" Values: {choices}." if "," in choices else "")
            yield f"| `{prefix}{key}` | {'' if field.is_required() else _value(value)} | {meaning} |"


def _key_table(defaults: BaseModel, prefix: str = "") -> str:
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *_key_rows(defaults, prefix)])


def keys() -> Iterator[str]:
    yield "# Keys"
    yield (
        "A key may stand in a [grid file](../grids.md) or on the command line of `treesweep sweep`, which wins. Paths "
        "are relative to the working directory, commas separate the items of a list, and `null` unsets a value."
    )
    yield (
        "`grid=` names a [built-in grid](grids.md) or a YAML file. `model=` names a family below, which then "
        "replaces the grid's, or [your own](../own-model.md), which is added as a row. With no `grid=` it runs alone. "
        "In a grid of several families, `model.KEY` applies to those that have the key."
    )
    yield from ("## The sweep", _key_table(SweepSettings(name="sweep")))
    yield "## Stages and teachers"
    yield (
        "These belong to a block of a grid. `train_on`, `tokens`, `direction` and `teachers` may also be given for a "
        "whole sweep."
    )
    yield _key_table(Staging())
    yield from (
        "## Training",
        "Each family below lists the defaults that it changes.",
        _key_table(TrainSettings(), "train."),
        "`train.sentences=N` trains every row on a sample of N sentences. Several sizes, of which one may be `all`, "
        "give a [learning curve](../paper.md#a-learning-curve).",
    )
    for family in FAMILIES:
        config = config_class(family)
        yield from (f"## model={family}", _text(_source_of(f"{config.__module__}.{config.__name__}")))
        yield _key_table(config(), "model.")
        if changed := config.training.model_dump(exclude_defaults=True) if config.training else {}:
            yield f"It trains with {', '.join(f'`train.{key}={value}`' for key, value in changed.items())}."


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`python -m orchestrator` is the same as `treesweep`, and `python -m orchestrator.sweep` is the same as "
        "`treesweep sweep`. Results go to standard output, and progress goes to standard error."
    )
    yield (
        "| Exit status | Meaning |\n|---|---|\n| 0 | The command is complete. |\n"
        "| 1 | Some trials failed, and the same command tries them again; or a check found a fault. |\n"
        "| 2 | The input has a fault, a disk is full, or a bucket or a node cannot be used. |\n"
        "| 130 | Ctrl-C or SIGTERM stopped it. Only the epochs under way are lost. |"
    )
    with patch.dict(os.environ, COLUMNS="100"):
        for name, parser in parsers()[1].items():
            yield from (f"## {name}", f"```text\n{parser.format_help()}```")


def grids() -> Iterator[str]:
    yield "# Built-in grids"
    yield "Each is a YAML file in `search_spaces/`. With no `data=`, it runs on generated data, at a smaller size."
    rows = ["| `grid=` | What it is | Rows |", "|---|---|---|"]
    for path in sorted((ROOT / "search_spaces").glob("*.yaml")):
        spec = load_spec([f"grid={path.stem}"])
        names = [f"`{row.name}`" for row in spec.configurations]
        listed = f"{len(names)} samples" if spec.is_search else ", ".join(names)
        rows.append(f"| `{path.stem}` | {spec.settings.description} | {listed} |")
    yield "\n".join(rows)


def _signature(function: Any) -> str:
    parts = []
    has_star = False
    for parameter in (parameter for parameter in function.parameters if parameter.name not in ("self", "cls")):
        if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
            parts.append("*")
            has_star = True
        default = "" if parameter.default is None else f" = {parameter.default}"
        parts.append(f"{parameter.name}: {parameter.annotation}{default}")
    return f"{function.name}({', '.join(parts)}) -> {function.returns}"


def _members(owner: Any) -> Iterator[str]:
    for name, member in owner.members.items():
        if name.startswith("_") or name == "model_config" or member.is_alias or member.is_class:
            continue
        if member.is_function or member.annotation:
            heading = _signature(member) if member.is_function else f"{name}: {member.annotation}"
            text = " ".join(_text(member).split())
            yield f"- `{heading}`" + (f"<br>{text}" if text else "")


def supported_names() -> Mapping[str, list[str]]:
    """Read the table of `python.md`, which is where the supported API is decided."""
    table = (ROOT / "docs/python.md").read_text().split("## The supported")[1]
    return {
        module: re.findall(r"`(\w+)`", names) for module, names in re.findall(r"^\| `([a-z_.]+)` \| (.*)", table, re.M)
    }


def api() -> Iterator[str]:
    yield "# Python API"
    yield "[Use treesweep from Python](../python.md) shows these in use. Whatever is not listed here is internal."
    for module, names in supported_names().items():
        yield f"## {module}"
        for name in names:
            value = getattr(import_module(module), name)
            yield f"### {name}"
            if not inspect.isclass(value) and not inspect.isfunction(value):
                yield f"`{name} = {value}`"
                continue
            source = _source_of(f"{value.__module__}.{value.__qualname__}")
            if source.is_function:
                yield f"`{_signature(source)}`"
            yield from filter(None, [_text(source), "\n".join(_members(source)) if source.is_class else ""])


def pages() -> dict[Path, str]:
    writers = (commands, keys, grids, api)
    return {ROOT / f"docs/reference/{write.__name__}.md": "\n\n".join([*write(), _NOTICE]) + "\n" for write in writers}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content)
