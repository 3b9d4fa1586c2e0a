"""`sweep.json`: what a finished sweep was, and which checkpoints it selected."""

from typing import Any, Self

from pydantic import BaseModel, ValidationError

from data_pipelines.corpus import Corpus
from data_pipelines.errors import InputError
from data_pipelines.files import read_json, write_json
from data_pipelines.remote import Location

_FILE = "sweep.json"


class DataRecord(BaseModel):
    name: str
    generated: bool
    fingerprint: str
    objects: bool = False
    tokeniser: str = "nltk"
    cased: bool = False

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        text: dict[str, Any] = {"tokeniser": corpus.tokeniser, "cased": corpus.vocabulary.cased}
        kind: dict[str, Any] = {"generated": corpus.generated, "objects": bool(corpus.objects)}
        return cls(name=corpus.name, fingerprint=corpus.fingerprint, **kind, **text)


class Checkpoint(BaseModel):
    trial: str
    epoch: int


class SweepRecord(BaseModel):
    settings: dict[str, Any]
    data: DataRecord
    gold: dict[str, str]
    notes: list[str]
    selected: dict[str, dict[int, Checkpoint]]
    """The selected checkpoints: by configuration, or by CONFIG/CATEGORY, then by seed."""
    models: dict[str, dict[str, Any]] = {}
    """The settings of each configuration's model."""
    consensus: list[str] = []
    """The configurations that vote in the table's row named `consensus`, if it has one."""
    guests: dict[str, dict[str, float]] = {}
    """The figures of imported trees and of the consensus row, by the row's name."""
    failed_in_search: dict[str, str] = {}
    """The ids of the trials that failed during a search, by their labels."""
    files: list[str] = []
    """The files that the sweep wrote, beyond the tables and the report."""
    text_models: dict[str, str] = {}
    """The language model's name or folder, for each configuration whose parser reads its features."""


def write_record(folder: Location, record: SweepRecord) -> None:
    write_json(folder / _FILE, record.model_dump(mode="json"))


def has_record(folder: Location) -> bool:
    return (folder / _FILE).is_file()


def read_record(folder: Location) -> SweepRecord:
    if not has_record(folder):
        raise InputError(f"{folder}: not the folder of a finished sweep, such as runs/sweeps/table5")
    try:
        return SweepRecord.model_validate(read_json(folder / _FILE))
    except ValidationError:
        raise InputError(f"{folder / _FILE}: damaged. Run the sweep's command again to rewrite it") from None
