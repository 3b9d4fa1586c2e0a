"""`series.json`: the sweeps of one command over several data sets or sizes, which share a table."""

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import Damaged
from data_pipelines.storage.checksums import read_sealed
from data_pipelines.storage.remote import Location
from orchestrator.store.replacing import finish_replacing

SERIES = "series.json"


class SeriesPart(BaseModel):
    sweep: str
    """The name of its sweep, whose folder is beside the series' own."""
    data: str
    """The short name of its data set."""
    fingerprint: str
    """That of its data, by which a later sweep of the same name on other data is told from it."""


class SeriesRecord(BaseModel):
    parts: list[SeriesPart]
    description: str = ""
    experiment: str | None = None
    commands: list[str] = []
    notes: list[str] = []
    files: list[str] = []
    checksums: dict[str, str] = {}


def is_series(folder: Location) -> bool:
    finish_replacing(folder)
    return (folder / SERIES).is_file()


def read_series(folder: Location) -> SeriesRecord:
    try:
        return SeriesRecord.model_validate(read_sealed(folder / SERIES))
    except ValidationError:
        raise Damaged(folder / SERIES, "not the record of a series") from None
