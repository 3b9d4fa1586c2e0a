"""The typed settings of a sweep."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from models.config import ModelConfig, Settings, TrainSettings
from orchestrator.evaluation.conventions import Convention

# Selection compares every two checkpoints of a configuration.
MAX_CHECKPOINTS = 5000


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,149}", name):
        raise ValueError("a name becomes a folder, so use up to 150 letters, digits and the signs _ . + -")
    return name


def _local_path(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise ValueError("the path is empty")
    if "://" in value:
        raise ValueError("expected a path on this machine, not a URI")
    try:
        return Path(value).expanduser()
    except RuntimeError:
        raise ValueError("there is no such home folder") from None


def _comma_separated(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


_LocalPath = Annotated[Path, BeforeValidator(_local_path)]
_Text = Annotated[str, Field(min_length=1)]


class SelectionSettings(Settings):
    window: NonNegativeInt | None = None
    """The most by which the selected epochs of a configuration may differ."""


class ScoringSettings(Settings):
    convention: Convention = "vgnsl"
    punctuation: Literal["keep", "drop"] = "keep"


class SweepSettings(Settings):
    name: Annotated[str, AfterValidator(check_name)]
    description: str = ""
    data: _LocalPath | None = None
    out: _LocalPath = Path("runs")
    seeds: PositiveInt = 5
    epochs: PositiveInt = 30
    only: Annotated[tuple[str, ...], BeforeValidator(_comma_separated)] = ()
    fasttext: _LocalPath | None = None
    address: _Text | None = None
    tracking_uri: _Text | None = None
    cpus: PositiveInt | None = None
    """For the local Ray; all of them by default."""
    cpus_per_trial: PositiveInt = 1
    gpus_per_trial: Annotated[float, Field(ge=0, le=1)] | None = None
    """By default, a share of a GPU if the cluster has any."""
    selection: SelectionSettings = SelectionSettings()
    scoring: ScoringSettings = ScoringSettings()

    @model_validator(mode="after")
    def _selection_fits_in_memory(self) -> Self:
        if self.seeds * self.epochs > MAX_CHECKPOINTS:
            raise ValueError(f"seeds x epochs is over the limit of {MAX_CHECKPOINTS:,} checkpoints for a configuration")
        return self


class Paper(Settings):
    """Published figures, to show beside ours."""

    source: str
    convention: Convention
    columns: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]

    @model_validator(mode="after")
    def _rows_fit_columns(self) -> Self:
        for name, row in self.rows.items():
            if len(row) != len(self.columns):
                raise ValueError(f"paper.rows.{name} has {len(row)} figures for {len(self.columns)} columns")
        return self

    def figures(self, name: str) -> dict[str, float]:
        return dict(zip(self.columns, self.rows.get(name, ()), strict=False))


@dataclass(frozen=True)
class Configuration:
    """One row of the table."""

    name: str
    family: str
    model: ModelConfig
    train: TrainSettings | None


@dataclass(frozen=True)
class Spec:
    settings: SweepSettings
    configurations: tuple[Configuration, ...]
    paper: Paper | None = None
    preset: tuple[str, ...] = ()
    """The settings that the grid changes because the data is generated, as `key=value`."""
    changes: tuple[str, ...] = ()
    """The model and training settings given on the command line, likewise."""
