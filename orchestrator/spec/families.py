"""Which family each of a grid's blocks is of, a model from outside treesweep included."""

from collections.abc import Callable, Sequence
from functools import cache

from data_pipelines.errors import InputError
from models.config import ModelConfig, check_settings
from models.importing import blaming
from models.registry import config_class, family_named, is_outside, model_names, path_of
from orchestrator.spec.stored_models import warn_if_edited
from orchestrator.spec.values import Given, Values, keys_of, typed

BlockChoice = tuple[str, Values]
"""A block's place, and one choice of its values."""


def resolver() -> Callable[[Given], Given]:
    """Return a function from a model's name to its family. It caches, so a model's code is read once for a grid."""

    @cache
    def family(name: str) -> str:
        resolved = family_named(name)
        if "@" in name:
            warn_if_edited(resolved, "Its stored trials are used, and what they lack is trained with the code of today")
        return resolved

    def resolve(given: Given) -> Given:
        try:
            return Given(family(str(given.value)), given.origin)
        except InputError as error:
            raise InputError(f"{given.origin}: {error}") from None

    return resolve


def with_models(
    candidates: Sequence[BlockChoice], given: Given | None, resolve: Callable[[Given], Given]
) -> list[BlockChoice]:
    """Set each candidate's model. A built-in one on the command line replaces the grid's; any other fills gaps."""
    resolved = []
    for where, values in candidates:
        if given and not (is_outside(given.value) and "model" in values):
            resolved.append((where, values | {"model": given}))
        elif "model" in values:
            resolved.append((where, values | {"model": resolve(values["model"])}))
        else:
            raise InputError(f"{where}: no model is named. Add 'model:' with one of: {', '.join(model_names())}")
    return resolved


def family_of(values: Values) -> str:
    return str(values["model"].value)


def for_own_family(values: Values, known: Sequence[str], block: str) -> Values:
    """Drop the grid-wide settings that belong only to the grid's other families."""
    foreign = set(known) - set(keys_of(config_class(family_of(values)), "model."))
    return {key: given for key, given in values.items() if key not in foreign or given.origin == block}


def outside_model(family: str, values: Values, origin: str) -> ModelConfig:
    with blaming(f"{origin}: the model {path_of(family)}"):
        model = typed(config_class(family), values, origin=origin, prefix="model.")
        # Round-trip it as the store does: every setting then counts as given, which is how a trial's id takes it.
        model = model.model_validate(model.model_dump(mode="json"))
        check_settings(model)
    return model
