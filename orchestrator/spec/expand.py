"""Expand a grid's blocks into configurations: products, samples and exclusions."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from data_pipelines.errors import InputError
from models.config import TrainSettings
from models.registry import config_class, is_outside, path_of
from orchestrator.spec.families import family_of, for_own_family, outside_model, resolver, with_models
from orchestrator.spec.naming import NothingLeft, beside, dotted, named_by, sample_name, told_apart
from orchestrator.spec.settings import Configuration, Staging
from orchestrator.spec.stages import link_stages, with_epochs
from orchestrator.spec.values import Given, Values, check_keys, flatten, keys_of, typed, under

MAX_CONFIGURATIONS = 5000
_STAGING = tuple(Staging.model_fields)
_PRESET = "generated."
OF_EVERY_ROW = ("train_on", "tokens", "direction", "teachers")
"""The keys of `Staging` that a grid or the command line may give outside any block."""
_LISTS = ("start", "teachers")
"""In a block, a list under these keys is one value, not several to choose from."""


def is_of_configuration(key: str) -> bool:
    return key in ("model", *OF_EVERY_ROW) or key.startswith(("model.", "train."))


def _blocks(given: Given | None, key: str, *, generated: bool = False) -> Iterator[tuple[str, Values]]:
    """Yield each block's origin and its lists of values. Within a block, `dim` is short for `model.dim`."""
    if given is None:
        return
    for number, block in enumerate(given.value if isinstance(given.value, list) else [given.value], start=1):
        origin = f"{given.origin}, block {number} of {key}"
        written = flatten(block, origin)
        preset = under(_PRESET, written) if generated else {}
        axes: Values = {}
        for name, (value, _) in [*written.items(), *preset.items()]:
            if value == [] and name not in _LISTS:
                raise InputError(f"{origin}: {name} is an empty list")
            if not name.startswith(_PRESET):
                full_name = name if name in ("name", *_STAGING) or is_of_configuration(name) else f"model.{name}"
                axes[full_name] = Given(value if isinstance(value, list) and name not in _LISTS else [value], origin)
        yield origin, axes


def block_presets(grid: Values, names: Collection[str], overrides: Values) -> Iterator[str]:
    """Yield the settings that generated data changes, in the blocks with these names or with no name."""
    blocks = grid["configs"].value if "configs" in grid else []
    for number, block in enumerate(blocks if isinstance(blocks, list) else [blocks], start=1):
        written = flatten(block, "")
        name = str(written["name"].value) if "name" in written else None
        for key, given in under(_PRESET, written).items():
            if (name is None or name in names) and not {key, f"model.{key}"} & overrides.keys():
                yield f"{key}={given.value} for {name or f'block {number}'}"


def _training(values: Values, defaults: TrainSettings | None, origin: str) -> TrainSettings | None:
    base = {key: Given(value, origin) for key, value in (defaults or TrainSettings()).model_dump().items()}
    settings = typed(TrainSettings, base | under("train.", values), origin=origin, prefix="train.")
    return settings if defaults else None


def _build(values: Values, origin: str) -> Configuration:
    family = family_of(values)
    args = under("model.", values)
    kind = config_class(family)
    is_ours = not is_outside(family)
    model = typed(kind, args, origin=origin, prefix="model.") if is_ours else outside_model(family, args, origin)
    name = str(values["name"].value) if "name" in values else model.name
    staging = typed(Staging, {key: given for key, given in values.items() if key in _STAGING}, origin=origin)
    if staging.teachers and not model.is_teachable:
        if values["teachers"].origin == origin:
            raise InputError(f"{origin}: {name} cannot have teachers: they are for the PCFGs of sentences")
        staging = staging.model_copy(update={"teachers": ()})  # they were given for the whole grid
    if model.finds_direction and "direction" not in values:
        staging = staging.model_copy(update={"direction": "auto"})
    if not kind.training:  # nothing is learned, so one trial serves every category
        # Read backwards, a baseline of a fixed shape would have another shape than its name says.
        direction = staging.direction if model.finds_direction else "right"
        staging = Staging(start=staging.start, seed_set=staging.seed_set, tokens=staging.tokens, direction=direction)
    return Configuration(name, family, model, _training(values, kind.training, origin), staging)


class _Source(NamedTuple):
    where: str
    stem: str | None
    """A sample's name without its drawn values."""


def _entry(values: Values, where: str) -> tuple[Configuration, _Source]:
    plain = _build(values, where)
    name = sample_name(plain.name, {key: arg for key, arg in values.items() if plain.train or key.startswith("model.")})
    return replace(plain, name=name), _Source(where, plain.name if name != plain.name else None)


def _is_excluded(values: Values, exclusion: Values, origin: str) -> bool:
    """Whether an exclusion matches. Values are typed first, so `1e-3` is `0.001`, and a default counts as given."""
    actual = dotted(_build(values, origin))

    def matches(key: str, given: Given) -> bool:
        if key == "model":
            return path_of(given.value) == path_of(family_of(values))
        return bool(dotted(_build(values | {key: given}, origin))[key] == actual[key])

    # Lists, so that every value is checked for its spelling.
    hits = [
        [matches(key, Given(value, where)) for value in choices if key in actual]
        for key, (choices, where) in exclusion.items()
    ]
    return all(map(any, hits))


def _over(axes: Values, overrides: Values) -> Values:
    """Return the overrides of one block. One number of epochs stays until it is known whether the block teaches."""
    has_own_epochs = "epochs" in axes and len(axes["epochs"].value) == 1
    return {key: given for key, given in overrides.items() if key != "epochs" or not has_own_epochs}


def expand(
    grid: Values,
    overrides: Values,
    only: Sequence[str],
    origin: str,
    *,
    generated: bool = False,
    draws: Callable[[Values], list[Values]] = lambda values: [values],
) -> tuple[Configuration, ...]:
    """Expand a grid. A block's values beat the grid's, and the command line's beat both; an outside model is added."""
    resolve = resolver()
    model = resolve(overrides["model"]) if "model" in overrides else None
    overrides = {key: given for key, given in overrides.items() if key != "model"}
    defaults = {key: given for key, given in grid.items() if is_of_configuration(key)}
    blocks = list(_blocks(grid.get("configs", Given([{}], origin)), "configs", generated=generated))
    if sum(math.prod(len(axis.value) for axis in axes.values()) for _, axes in blocks) > MAX_CONFIGURATIONS:
        raise InputError(f"{origin}: more than the limit of {MAX_CONFIGURATIONS:,} configurations")
    candidates = [
        (
            where,
            defaults
            | {key: Given(value, where) for key, value in zip(axes, choice, strict=True)}
            | _over(axes, overrides),
        )
        for where, axes in blocks
        for choice in product(*(axis.value for axis in axes.values()))
    ]
    candidates = with_models(candidates, model, resolve)
    families = {family_of(values) for _, values in candidates}
    extra = model if model and is_outside(model.value) and model.value not in families else None
    families |= {extra.value} if extra else set()
    known = [key for family in sorted(families) for key in keys_of(config_class(family), "model.")]
    drawn = ((where, draw) for where, values in candidates for draw in draws(for_own_family(values, known, where)))
    candidates = list(islice(drawn, MAX_CONFIGURATIONS + 1))
    if len(candidates) > MAX_CONFIGURATIONS:
        raise InputError(f"{origin}: its samples are more than the limit of {MAX_CONFIGURATIONS:,} configurations")
    exclusions = [axes for _, axes in _blocks(grid.get("exclude"), "exclude")]
    for exclusion in exclusions:
        check_keys(exclusion, ["model", *_STAGING, *known, *keys_of(TrainSettings, "train.")])
        if "model" in exclusion:
            choices, where = exclusion["model"]
            exclusion["model"] = Given([resolve(Given(choice, where)).value for choice in choices], where)
    # A dict keeps the order, and drops a configuration that two blocks both give.
    built = dict(
        _entry(values, where)
        for where, values in candidates
        if not any(_is_excluded(values, exclusion, where) for exclusion in exclusions)
    )
    if not built:
        raise NothingLeft(f"{origin}: no configuration is left")
    sampled = {source.stem.lower() for source in built.values() if source.stem}
    if stages := sampled.intersection(name for row in built for name in row.staging.earlier):
        raise InputError(f"{origin}: {min(stages)} is a stage, so it cannot be sampled. Put distributions in blocks")
    named = link_stages(told_apart(list(built), origin), origin)
    if "epochs" in overrides:
        epochs = typed(Staging, {"epochs": overrides["epochs"]}, origin=origin).epochs
        named = link_stages(with_epochs(named, epochs), origin)
    sources = list(built.values())
    kept = set()
    if extra:
        where = f"model={path_of(extra.value)}"
        samples = draws(for_own_family(defaults | overrides | {"model": extra}, known, where))
        entries = dict(_entry(values, where) for values in samples)
        added = beside(named, list(entries), where)
        named = named + added
        sources = sources + list(entries.values())
        kept = {row.name for row in added}
    rows = dict(zip(named, sources, strict=True))
    kept |= named_by(only, {row.name: source.stem or row.name for row, source in rows.items()})
    chosen = tuple(row for row in rows if not only or row.name in kept)
    for configuration in chosen:
        if configuration.model.extra_tasks and configuration.staging.tokens != "all":
            raise InputError(f"{configuration.name}: a model with extra_tasks sees every token. Give it tokens=all")
        if configuration.model.extra_tasks and configuration.staging.direction != "right":
            raise InputError(f"{configuration.name}: a model with extra_tasks reads forwards. Give it direction=right")
        if conflict := configuration.model.conflict():
            raise InputError(f"{rows[configuration].where}: {configuration.name}: {conflict}")
    return chosen
