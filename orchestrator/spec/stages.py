"""Join each configuration to its stages: those that it starts from, and those that teach it."""

from collections.abc import Sequence
from dataclasses import replace

from data_pipelines.errors import InputError, unknown
from orchestrator.spec.settings import Configuration

MAX_STAGES = 8


def link_stages(configurations: Sequence[Configuration], origin: str) -> list[Configuration]:
    by_name = {configuration.name.lower(): configuration for configuration in configurations}
    linked: dict[str, Configuration] = {}

    def link(row: Configuration, later: tuple[str, ...]) -> Configuration:
        where = f"{origin}: {row.name}"
        if row.name in later:
            if not by_name[later[-1].lower()].staging.start:
                raise InputError(f"{where} is taught by itself: {' by '.join([*later, row.name])}")
            raise InputError(f"{where} starts from itself: {' from '.join([*later, row.name])}")
        if row.name not in linked:
            if len(later) > MAX_STAGES:
                raise InputError(f"{origin}: {later[0]} has more than the limit of {MAX_STAGES} earlier stages")
            stages = []
            for name in row.staging.earlier:
                key = "start" if name in row.staging.start else "teachers"
                if name not in by_name:
                    raise InputError(f"{where}: {key}: {unknown('configuration', name, by_name)}")
                stage = link(by_name[name], (*later, row.name))
                stages.append(stage)
                if key == "teachers" and "language" not in stage.model.abilities:
                    raise InputError(f"{where} cannot be taught by {name}, which does not parse sentences")
                if key == "start" and not (stage.train and row.train):
                    raise InputError(f"{where} cannot start from {name}: only models that learn have stages")
                if stage.staging.is_for_each and not row.staging.is_for_each:
                    remedy = f"so {row.name}, which starts from it, must too"
                    raise InputError(f"{origin}: {name} has train_on: each, {remedy}")
            linked[row.name] = replace(row, stages=tuple(stages))
            if len(linked[row.name].with_stages()) > MAX_STAGES + 1:
                raise InputError(f"{where} has more than the limit of {MAX_STAGES} earlier stages")
        return linked[row.name]

    return [link(configuration, ()) for configuration in configurations]


def with_epochs(rows: Sequence[Configuration], epochs: int | None) -> list[Configuration]:
    """Give the rows the command line's epochs, but leave alone the teachers and their stages. Link them again after."""
    teaching = {
        config.name
        for row in rows
        for stage in row.stages
        if any(stage.name.lower() in teacher.rows for teacher in row.staging.teachers)
        for config in stage.with_stages()
    }
    return [
        replace(row, staging=row.staging.model_copy(update={"epochs": epochs}))
        if row.train and row.name not in teaching
        else row
        for row in rows
    ]
