"""Load a `Spec` from the arguments of `sweep` and the grid that they name."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from data_pipelines.errors import InputError, redacted, unknown
from data_pipelines.storage.remote import has_password
from models.config import TrainSettings
from models.registry import FAMILIES, config_class, path_of
from orchestrator.spec.axes import MAX_SWEEPS, SENTENCES, data_sets, take_sizes
from orchestrator.spec.controls import with_controls
from orchestrator.spec.expand import OF_EVERY_ROW, block_presets, expand, is_of_configuration
from orchestrator.spec.naming import as_name
from orchestrator.spec.protocols import with_protocol
from orchestrator.spec.settings import MAX_CHECKPOINTS, Configuration, Paper, SeriesSpec, Spec, SweepSettings
from orchestrator.spec.space import sample_space
from orchestrator.spec.values import (
    VARIABLES,
    Given,
    Values,
    check_keys,
    flatten,
    from_environment,
    is_nothing,
    keys_of,
    typed,
)
from orchestrator.spec.yaml_file import read_yaml

GRIDS = Path(__file__).resolve().parents[2] / "search_spaces"
_COMMAND_LINE = "command line"
_SECTIONS = ("configs", "exclude", "paper", "generated", "extends")


def _find_grid(name: str, folder: Path) -> Path:
    built_in = {path.stem: path for path in sorted(GRIDS.glob("*.yaml"))}
    if name.lower() in built_in:
        return built_in[name.lower()]
    path = folder / name
    if path.is_file():
        return path
    if path.suffix.lower() in (".yaml", ".yml") or "/" in name:
        raise InputError(f"grid {path}: no such file")
    raise InputError(f"{unknown('grid', name, built_in)}, or give a YAML file")


def _parse_arguments(arguments: Sequence[str]) -> Values:
    values: Values = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise InputError(f"expected key=value, as in grid=table5, but got {argument!r}")
        if key == "trees" and key in values:
            # A file with no name would otherwise join the row before it.
            value = f"{values[key].value},{value}" if "=" in value else f"{value},{values[key].value}"
        values[key] = Given(value, _COMMAND_LINE)
    return values


def _check_for_passwords(values: Values) -> None:
    """Refuse a password in a setting that is stored with the results. `out` and `data` have a message of their own."""
    for key, given in values.items():
        if key not in ("tracking_uri", "out", "data", "generated") and has_password(str(given.value)):
            raise InputError(f"{given.origin}: {key} holds a URI with a password, which only tracking_uri may")


def _check_keys(values: Values, also: Sequence[str], families: Callable[[], Iterable[str]]) -> None:
    """Refuse unknown keys. Model keys are checked later, and those of the grid's `families` serve as suggestions."""
    _check_for_passwords(values)
    known = [*also, SENTENCES, *keys_of(SweepSettings), "model", *OF_EVERY_ROW, *keys_of(TrainSettings, "train.")]
    unknown_keys = {key: given for key, given in values.items() if key not in known and not key.startswith("model.")}
    if unknown_keys:
        of_models = (key for family in families() for key in keys_of(config_class(family), "model."))
        check_keys(unknown_keys, dict.fromkeys([*known, *of_models]))


def _families_in(values: Values) -> list[str]:
    """Return the built-in families that a grid file mentions, or all if it mentions none."""
    return [name for name in FAMILIES if f"'{name}'" in repr([given.value for given in values.values()])] or list(
        FAMILIES
    )


def _families_of(overrides: Values) -> list[str]:
    with suppress(InputError):
        spec = load_spec([f"{key}={overrides[key].value}" for key in ("grid", "model") if key in overrides])
        return [row.family for row in spec.with_stages()]
    return list(FAMILIES)


def _layers(path: Path, within: Sequence[Path] = ()) -> list[tuple[Values, Values]]:
    """The settings and the preset for generated data, of each file from the base grid to this one."""
    if path.resolve() in within:
        raise InputError(f"{path}: extends itself")
    origin = path.name if path.parent == GRIDS else str(path)
    values = flatten(read_yaml(path), origin, whole=_SECTIONS)
    if "model.family" in values:
        values["model"] = values.pop("model.family")
    _check_keys(values, _SECTIONS, partial(_families_in, values))
    values |= {key: Given([], origin) for key in _SECTIONS if key in values and is_nothing(values[key].value or None)}
    preset = flatten(values.pop("generated", Given([], origin)).value or {}, f"{origin}, generated")
    _check_keys(preset, (), partial(_families_in, values))
    base = values.pop("extends", None)
    if base and base.value:
        return [*_layers(_find_grid(str(base.value), path.parent), [*within, path.resolve()]), (values, preset)]
    return [(values, preset)]


def load_series(arguments: Sequence[str]) -> SeriesSpec:
    """Load a command's sweeps. Where there are several, each is named NAME.DATA, NAME.SIZE or NAME.DATA.SIZE."""
    overrides = _parse_arguments(arguments)
    _check_keys(overrides, ["grid"], partial(_families_of, overrides))
    if "grid" in overrides:
        path = _find_grid(overrides.pop("grid").value, Path())
        layers = _layers(path)
    elif "model" in overrides:  # an empty grid, named after the model
        path = Path(_COMMAND_LINE)
        name = as_name(path_of(overrides["model"].value))
        layers = [({"name": Given(name or "model", _COMMAND_LINE)}, {})]
    else:
        raise InputError("name a grid, as in grid=table5 or grid=FILE.yaml, or a model, as in model=vgnsl")
    every_layer = [*(values for values, _ in layers), overrides]
    sizes = take_sizes(every_layer)
    places = data_sets(next((values["data"] for values in reversed(every_layer) if "data" in values), None))
    if len(places) * len(sizes) > MAX_SWEEPS:
        raise InputError(f"data= and {SENTENCES}= make more than the limit of {MAX_SWEEPS} sweeps")
    command = shlex.join(["treesweep", "sweep", *map(redacted, arguments)])
    sweeps = []
    for data, place in places.items():
        whole = _spec(path, layers, overrides | ({"data": place} if place else {}))
        name = whole.settings.name
        for size in sizes:
            suffixes = ([data] if len(places) > 1 else []) + ([str(size or "all")] if len(sizes) > 1 else [])
            settings = whole.settings.model_copy(update={"name": ".".join([name, *suffixes])})
            sweeps.append((data or "generated", replace(whole, settings=settings, sentences=size, command=command)))
    return SeriesSpec(name, sweeps)


def load_spec(arguments: Sequence[str]) -> Spec:
    """Load a command's first sweep. Most commands have no other."""
    return load_series(arguments).sweeps[0][1]


def _spec(path: Path, layers: Sequence[tuple[Values, Values]], overrides: Values) -> Spec:
    generated = "data" not in overrides and not any("data" in values for values, _ in layers)
    # The last to name a protocol decides, so that protocol=null undoes a grid's.
    named = [
        values["protocol"].value for values in (*(values for values, _ in layers), overrides) if "protocol" in values
    ]
    protocol = named[-1] if named else None
    # To repeat the grid's own protocol on the command line is not to override its blocks.
    if len(named) < 2 or str(named[-2]).lower() != str(protocol).lower():
        overrides = with_protocol(overrides, protocol)
    grid: Values = {}
    presets: Values = {}
    for values, preset in layers:
        grid |= with_protocol(values, protocol) | (preset if generated else {})
        presets |= preset
    grid.setdefault("name", Given(as_name(path.stem), str(path)))

    defaults = {key: Given(value, f"${VARIABLES[key]}") for key in VARIABLES if (value := from_environment(key))}
    merged = defaults | grid | overrides
    for_sweep = {key: given for key, given in merged.items() if key not in _SECTIONS and not is_of_configuration(key)}
    settings = typed(SweepSettings, for_sweep, origin=str(path))
    changes = {key: given for key, given in overrides.items() if is_of_configuration(key)}
    paper = None
    section = grid.get("paper")
    if section and section.value:
        figures = flatten(section.value, section.origin, whole=["rows"])
        paper = typed(Paper, figures, origin=section.origin, prefix="paper.")
    # The command line's epochs beat a block's too.
    beats_blocks = changes | {key: given for key, given in overrides.items() if key == "epochs"}

    def configurations(only: Sequence[str]) -> tuple[tuple[Configuration, ...], bool]:
        expanded = partial(expand, grid, beats_blocks, only, str(path), generated=generated)
        asked = any(key.startswith("search.") for key in for_sweep)
        return sample_space(lambda draws: expanded(draws=draws), settings, str(path), asked=asked)

    chosen, is_search = configurations(settings.only)
    spec = Spec(settings, with_controls(chosen, settings.images, str(path)), paper, is_search=is_search)
    if rows := settings.analysis.rows:
        names = [config.name for config in configurations(())[0]]
        if missing := [name for row in rows for name in row.configurations() if name not in names]:
            raise InputError(f"{path}: analysis.rows: {unknown('configuration', missing[0], names)}")
    for configuration in spec.configurations:
        if settings.seeds * (configuration.staging.epochs or 0) > MAX_CHECKPOINTS:
            raise InputError(f"{path}: {configuration.name}: seeds x epochs is over the limit of {MAX_CHECKPOINTS:,}")
    preset_keys = [redacted(f"{key}={given.value}") for key, given in presets.items() if merged.get(key) is given]
    if generated:
        preset_keys += block_presets(grid, {config.name for config in spec.with_stages()}, overrides)
    return replace(spec, preset=tuple(preset_keys), changes=tuple(f"{key}={arg.value}" for key, arg in changes.items()))
