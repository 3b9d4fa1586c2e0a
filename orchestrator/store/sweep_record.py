"""`sweep.json`: what a finished sweep was, and which checkpoints it selected."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from data_pipelines.corpus import Corpus
from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.checksums import checksum, chunks_of, read_sealed, sealed
from data_pipelines.storage.files import write_atomically
from data_pipelines.storage.own_files import OwnFiles, holds
from data_pipelines.storage.remote import Location
from models.structs.consensus import Ties
from orchestrator.store.replacing import finish_replacing
from orchestrator.store.series_record import SERIES, SeriesRecord, is_series, read_series

RECORD = "sweep.json"
SNAPSHOT = "inputs.json"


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


class SelectedEpoch(BaseModel):
    trial: str
    epoch: int


class RowRecord(BaseModel):
    marks: list[str]
    seeds: int
    steps: int
    """The steps that one seed trained for."""
    self_f1: float | None
    by_seed: dict[int, dict[str, float]]


class BaselineRecord(BaseModel):
    name: str
    f1: float


class TableRecord(BaseModel):
    """The figures that a series takes from one of its sweeps."""

    rows: dict[str, RowRecord]
    baselines: dict[str, BaselineRecord]
    """The strongest on each test set that has gold. The data's own has no name."""
    sentences: int
    """The number of training sentences."""
    about_data: str
    notes: list[str]


class SweepRecord(BaseModel):
    settings: dict[str, Any]
    data: DataRecord
    gold: dict[str, str]
    notes: list[str]
    selected: dict[str, dict[int, SelectedEpoch]]
    """The selected checkpoints: by configuration, or by CONFIG/CATEGORY, then by seed."""
    models: dict[str, dict[str, Any]] = {}
    """The settings of each configuration's model."""
    epochs: dict[str, int] = {}
    """The epochs that each configuration trained for. The most of them is `epochs` in `settings`."""
    keeps_agreement: bool = True
    """Whether its command selects every family by agreement, when it gives no `selection.by`."""
    consensus: list[str] = []
    """The configurations that vote in the table's row named `consensus`, if it has one."""
    guests: dict[str, dict[str, float]] = {}
    """The figures of imported trees and of the consensus row, by the row's name."""
    failed_in_search: dict[str, str] = {}
    """The ids of the trials that failed during a search, by their labels."""
    files: list[str] = []
    """The files that the sweep wrote, beyond the tables and the report."""
    checksums: dict[str, str] = {}
    """The checksum of each result file, by its path in the folder."""
    text_models: dict[str, str] = {}
    """The language model's name or folder, for each configuration whose parser reads its features."""
    ties: Ties = "earlier"
    """How its consensus trees break ties, so that an ensemble parses new text in the same way."""
    commands: list[str] = []
    """The commands that made these results, the latest last."""
    test_sets: list[str] = []
    table: TableRecord | None = None


def with_command(commands: Sequence[str], command: str) -> list[str]:
    """Add a command to a history, where each stands once."""
    return [*(earlier for earlier in commands if earlier != command), *([command] if command else [])]


def record_text(record: SweepRecord) -> str:
    return sealed(record.model_dump(mode="json"))


def write_record(folder: Location, record: SweepRecord) -> None:
    write_atomically(folder / RECORD, record_text(record))


def has_record(folder: Location) -> bool:
    return (folder / RECORD).is_file()


def has_results(folder: Location) -> bool:
    """Whether a sweep has finished in this folder, even if its record has been lost since."""
    return has_record(folder) or (folder / SNAPSHOT).is_file()


def read_record(folder: Location) -> SweepRecord:
    finish_replacing(folder)
    if not has_results(folder) and is_series(folder):
        parts = ", ".join(str(folder.with_name(part.sweep)) for part in read_series(folder).parts)
        raise InputError(f"{folder}: it holds the table of several sweeps. Name one of them: {parts}")
    if not has_results(folder):
        raise InputError(f"{folder}: not the folder of a finished sweep, such as runs/sweeps/table5")
    try:
        return SweepRecord.model_validate(read_sealed(folder / RECORD))
    except ValidationError:
        raise Damaged(folder / RECORD, "not the record of a sweep") from None


def record_if_any(folder: Location) -> SweepRecord | None:
    try:
        return read_record(folder)
    except InputError:
        return None


def own_result_files(folder: Location, record: SweepRecord | None) -> OwnFiles:
    """Return what the last run wrote. The record has the checksums of all but the records, which hold their own."""
    own = OwnFiles(folder, record.checksums if record else None)
    with suppress(Damaged):
        own.checksums |= read_series(folder).checksums if is_series(folder) else {}
    for name, indent in ((RECORD, 2), (SNAPSHOT, None), (SERIES, 2)):
        with suppress(Damaged):
            if holds(folder / name, sealed(read_sealed(folder / name), indent=indent).encode()):
                own.add([name])
    return own


def check_result_file(folder: Location, record: SweepRecord | SeriesRecord, name: str) -> None:
    if not (folder / name).is_file():
        raise Damaged(folder / name, "there is no such file")
    if name in record.checksums and checksum(chunks_of(folder / name)) != record.checksums[name]:
        raise Damaged(folder / name, "it has changed since the sweep wrote it")
