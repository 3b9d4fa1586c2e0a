"""The model that a stored sweep names. One from outside treesweep may have been edited since."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from data_pipelines.errors import InputError
from models.config import ModelConfig
from models.registry import as_first_hashed, config_class, family_named, is_outside, path_of
from orchestrator.console import warn
from orchestrator.spec.settings import Configuration

_warn_once = cache(warn)


def warn_if_edited(family: str, consequence: str) -> None:
    with suppress(InputError):  # a file that cannot be read is not as it was
        today = family_named(path_of(family))
        if family == today or family == as_first_hashed(today):
            return
    _warn_once(f"the code of {family} has been edited since it had that hash. {consequence}")


def settings_to_store(configuration: Configuration) -> dict[str, Any]:
    """Return the model settings used in training. An outside model may have gained others, which its id lacks."""
    return configuration.model.model_dump(mode="json", exclude_unset=is_outside(configuration.family))


def stored_config(family: str, settings: Mapping[str, Any]) -> ModelConfig:
    kind = config_class(family)
    try:
        config = kind.model_validate(settings)
    except ValidationError as error:
        if not is_outside(family):
            raise
        fault = error.errors()[0]
        raise InputError(
            f"the model {path_of(family)} no longer takes the settings that it was trained with "
            f"({'.'.join(map(str, fault['loc']))}: {fault['msg']}). Put its code back, or run the sweep again"
        ) from None
    warn_if_edited(family, "The stored trees and weights are the earlier code's, but today's parses any new text")
    return config
