"""A grid's blocks into configurations: products, exclusions, names and `only=`."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice, product
from typing import Any

from data_pipelines.errors import InputError, unknown
from models.config import ModelConfig, TrainSettings, check_settings
from models.importing import blaming
from models.registry import config_class, family_named, is_outside, model_names, path_of
from orchestrator.spec.settings import Configuration, Staging, check_name
from orchestrator.spec.stages import link_stages
from orchestrator.spec.values import Given, Values, check_keys, flatten, keys_of, typed, under
from orchestrator.stored_models import warn_if_edited

MAX_CONFIGURATIONS = 5000
_STAGING = tuple(Staging.model_fields)
_PRESET = "generated."
_Candidate = tuple[str, Values]
"""A block's place, and one choice of its values."""


def is_of_configuration(key: str) -> bool:
    return key in ("model", "train_on") or key.startswith(("model.", "train."))


def _blocks(given: Given | None, key: str, *, generated: bool = False) -> Iterator[tuple[str, Values]]:
    """Each block's place and its lists of values. Within a block, `dim` is short for `model.dim`."""
    if given is None:
        return
    for number, block in enumerate(given.value if isinstance(given.value, list) else [given.value], start=1):
        origin = f"{given.origin}, block {number} of {key}"
        written = flatten(block, origin)
        preset = under(_PRESET, written) if generated else {}
        axes: Values = {}
        for name, (value, _) in [*written.items(), *preset.items()]:
            if value == [] and name != "start":
                raise InputError(f"{origin}: {name} is an empty list")
            if not name.startswith(_PRESET):
                full_name = name if name in ("name", *_STAGING) or is_of_configuration(name) else f"model.{name}"
                axes[full_name] = Given(value if isinstance(value, list) and name != "start" else [value], origin)
        yield origin, axes


def block_presets(grid: Values, names: Collection[str], overrides: Values) -> Iterator[str]:
    """What the blocks of these names, and those with no name, change for generated data."""
    blocks = grid["configs"].value if "configs" in grid else []
    for number, block in enumerate(blocks if isinstance(blocks, list) else [blocks], start=1):
        written = flatten(block, "")
        name = str(written["name"].value) if "name" in written else None
        for key, given in under(_PRESET, written).items():
            if (name is None or name in names) and not {key, f"model.{key}"} & overrides.keys():
                yield f"{key}={given.value} for {name or f'block {number}'}"


def _resolver() -> Callable[[Given], Given]:
    """From a model as it is written to its family. Its code is read once for a grid, and again for the next."""

    @cache
    def family(name: str) -> str:
        found = family_named(name)
        if "@" in name:
            warn_if_edited(found, "Its stored trials are used, and what they lack is trained with the code of today")
        return found

    def resolve(given: Given) -> Given:
        try:
            return Given(family(str(given.value)), given.origin)
        except InputError as error:
            raise InputError(f"{given.origin}: {error}") from None

    return resolve


def _with_models(
    candidates: Sequence[_Candidate], given: Given | None, resolve: Callable[[Given], Given]
) -> list[_Candidate]:
    """A built-in model on the command line replaces the grid's. Any other only fills the blocks that have none."""
    found = []
    for where, values in candidates:
        if given and not (is_outside(given.value) and "model" in values):
            found.append((where, values | {"model": given}))
        elif "model" in values:
            found.append((where, values | {"model": resolve(values["model"])}))
        else:
            raise InputError(f"{where}: no model is named. Add 'model:' with one of: {', '.join(model_names())}")
    return found


def _family(values: Values) -> str:
    return str(values["model"].value)


def _for_own_family(values: Values, known: Sequence[str], block: str) -> Values:
    """A setting given to a whole grid of several families applies to those that have it."""
    foreign = set(known) - set(keys_of(config_class(_family(values)), "model."))
    return {key: given for key, given in values.items() if key not in foreign or given.origin == block}


def _training(values: Values, defaults: TrainSettings | None, origin: str) -> TrainSettings | None:
    base = {key: Given(value, origin) for key, value in (defaults or TrainSettings()).model_dump().items()}
    settings = typed(TrainSettings, base | under("train.", values), origin=origin, prefix="train.")
    return settings if defaults else None


def _outside_model(family: str, values: Values, origin: str) -> ModelConfig:
    with blaming(f"{origin}: the model {path_of(family)}"):
        model = typed(config_class(family), values, origin=origin, prefix="model.")
        # As a store will give it back: with every setting given, which is how a trial's id takes it.
        model = model.model_validate(model.model_dump(mode="json"))
        check_settings(model)
    return model


def _build(values: Values, origin: str) -> Configuration:
    family, own = _family(values), under("model.", values)
    kind = config_class(family)
    model = (
        _outside_model(family, own, origin) if is_outside(family) else typed(kind, own, origin=origin, prefix="model.")
    )
    name = str(values["name"].value) if "name" in values else model.name
    staging = typed(Staging, {key: given for key, given in values.items() if key in _STAGING}, origin=origin)
    if not kind.training:  # nothing is learned, so one trial serves every category
        staging = Staging(start=staging.start, seed_set=staging.seed_set)
    return Configuration(name, family, model, _training(values, kind.training, origin), staging)


def dotted(configuration: Configuration) -> dict[str, Any]:
    model, train = (configuration.model.model_dump(), configuration.train.model_dump() if configuration.train else {})
    return {
        "model": configuration.family.replace(":", ".").partition("@")[0],  # as it may stand in a name
        **{f"model.{key}": value for key, value in model.items()},
        **{f"train.{key}": value for key, value in train.items()},
        **{key: "+".join(value) if isinstance(value, tuple) else value for key, value in configuration.staging},
    }


def _is_excluded(values: Values, exclusion: Values, origin: str) -> bool:
    """Values are compared once typed, so that `1e-3` is `0.001`, and a default counts as given."""
    own = dotted(_build(values, origin))

    def matches(key: str, given: Given) -> bool:
        if key == "model":
            return path_of(given.value) == path_of(_family(values))
        return bool(dotted(_build(values | {key: given}, origin))[key] == own[key])

    # Lists, so that every value is checked for its spelling.
    hits = [
        [matches(key, Given(value, where)) for value in choices if key in own]
        for key, (choices, where) in exclusion.items()
    ]
    return all(map(any, hits))


def _told_apart(configurations: Sequence[Configuration], origin: str) -> list[Configuration]:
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


def _beside(rows: Sequence[Configuration], added: Sequence[Configuration], origin: str) -> list[Configuration]:
    """The grid's rows keep their names, which its stages and published figures use. A subclass may inherit one."""
    taken = {row.name.lower() for row in rows}
    renamed = [
        replace(own, name=f"{type(own.model).__name__}_{own.name}") if own.name.lower() in taken else own
        for own in _told_apart(list(dict.fromkeys(added)), origin)
    ]
    return _told_apart([*rows, *renamed], origin)[len(rows) :]


def expand(
    grid: Values,
    overrides: Values,
    only: Sequence[str],
    origin: str,
    *,
    generated: bool = False,
    draws: Callable[[Values], list[Values]] = lambda values: [values],
) -> tuple[Configuration, ...]:
    """A block's values beat the grid's, and the command line's beat both, but an outside model is added to them."""
    resolve = _resolver()
    model = resolve(overrides["model"]) if "model" in overrides else None
    overrides = {key: given for key, given in overrides.items() if key != "model"}
    defaults = {key: given for key, given in grid.items() if is_of_configuration(key)}
    blocks = list(_blocks(grid.get("configs", Given([{}], origin)), "configs", generated=generated))
    if sum(math.prod(len(axis.value) for axis in axes.values()) for _, axes in blocks) > MAX_CONFIGURATIONS:
        raise InputError(f"{origin}: more than the limit of {MAX_CONFIGURATIONS:,} configurations")
    candidates = [
        (where, defaults | {key: Given(value, where) for key, value in zip(axes, choice, strict=True)} | overrides)
        for where, axes in blocks
        for choice in product(*(axis.value for axis in axes.values()))
    ]
    candidates = _with_models(candidates, model, resolve)
    families = {_family(values) for _, values in candidates}
    extra = model if model and is_outside(model.value) and model.value not in families else None
    families |= {extra.value} if extra else set()
    known = [key for family in sorted(families) for key in keys_of(config_class(family), "model.")]
    drawn = ((where, own) for where, values in candidates for own in draws(_for_own_family(values, known, where)))
    if len(candidates := list(islice(drawn, MAX_CONFIGURATIONS + 1))) > MAX_CONFIGURATIONS:
        raise InputError(f"{origin}: its samples are more than the limit of {MAX_CONFIGURATIONS:,} configurations")
    exclusions = [axes for _, axes in _blocks(grid.get("exclude"), "exclude")]
    for exclusion in exclusions:
        check_keys(exclusion, ["model", *_STAGING, *known, *keys_of(TrainSettings, "train.")])
        if "model" in exclusion:
            choices, where = exclusion["model"]
            exclusion["model"] = Given([resolve(Given(own, where)).value for own in choices], where)
    # A dict keeps the order, and drops a configuration that two blocks both give.
    built = {
        _build(values, where): where
        for where, values in candidates
        if not any(_is_excluded(values, exclusion, where) for exclusion in exclusions)
    }
    if not built:
        raise InputError(f"{origin}: no configuration is left")
    named = link_stages(_told_apart(list(built), origin), origin)
    places = list(built.values())
    kept: set[str] = set()
    if extra:
        where = f"model={path_of(extra.value)}"
        samples = draws(_for_own_family(defaults | overrides | {"model": extra}, known, where))
        added = _beside(named, [_build(values, where) for values in samples], where)
        named, places = named + added, places + [where] * len(added)
        kept = set() if "only" in overrides else {own.name for own in added}
    names = [configuration.name for configuration in named]
    for pattern in only:
        if not (matches := {name for name in names if fnmatchcase(name.lower(), pattern.lower())}):
            raise InputError(f"only=: {unknown('configuration', pattern, names)}")
        kept |= matches
    chosen = []
    for configuration, where in zip(named, places, strict=True):
        if not only or configuration.name in kept:
            if conflict := configuration.model.conflict():
                raise InputError(f"{where}: {configuration.name}: {conflict}")
            chosen.append(configuration)
    return tuple(chosen)
