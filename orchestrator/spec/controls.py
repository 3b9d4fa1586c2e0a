"""`images=`: each grounded configuration again, with images that say nothing of their sentences."""

from collections.abc import Sequence
from dataclasses import replace

from data_pipelines.errors import InputError
from data_pipelines.features.controls import ImageKind
from orchestrator.spec.naming import check_names
from orchestrator.spec.settings import Configuration
from orchestrator.spec.teachers import renamed


def _control(configuration: Configuration, kind: ImageKind) -> Configuration:
    """Return the control. Grounded stages get its images too, or real ones would leak in through their weights."""
    stages = tuple(_control(stage, kind) for stage in configuration.stages)
    train = configuration.train
    if train and configuration.model.is_grounded:
        train = train.model_copy(update={"images": kind})
    if (train, stages) == (configuration.train, configuration.stages):
        return configuration
    staging = configuration.staging
    names = {old: stage.name.lower() for old, stage in zip(staging.earlier, stages, strict=True)}
    teachers = tuple(renamed(teacher, names) for teacher in staging.teachers)
    staging = staging.model_copy(update={"start": tuple(names[name] for name in staging.start), "teachers": teachers})
    return replace(configuration, name=f"{configuration.name}_{kind}", train=train, staging=staging, stages=stages)


def with_controls(
    configurations: Sequence[Configuration], kinds: Sequence[ImageKind], origin: str
) -> tuple[Configuration, ...]:
    if not kinds:
        return tuple(configurations)
    if not any(config.model.is_grounded for row in configurations for config in row.with_stages()):
        raise InputError(f"{origin}: images= is for grounded models, and none of these learns from images")
    rows = tuple(dict.fromkeys(_control(config, kind) for config in configurations for kind in kinds))
    check_names(dict.fromkeys(config for row in rows for config in row.with_stages()), f"{origin}, with images=")
    return rows


def real_of(control: Configuration, rows: Sequence[Configuration]) -> Configuration | None:
    """The row that differs from a control only in having real images."""

    def identity(row: Configuration) -> object:
        places = {name: str(place) for place, name in enumerate(row.staging.earlier)}
        teachers = [renamed(teacher, places) for teacher in row.staging.teachers]
        staging = row.staging.model_dump(exclude={"start"}) | {"teachers": teachers}
        train = row.train and row.train.model_dump(exclude={"images"})
        return row.model, train, staging, list(map(identity, row.stages))

    reals = (row for row in rows if control.is_control and not row.is_control)
    return next((row for row in reals if identity(row) == identity(control)), None)
