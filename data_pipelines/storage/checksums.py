"""Checksums for the files that treesweep writes. They find damage, not tampering. A file may have none.

A JSON object holds its own, so that the two are replaced together. A file that is written once has one beside it.
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.files import digest, files_in, open_input, read_bytes, read_json, write_atomically
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.remote import Location

_KEY = "checksum"
_CHUNK_BYTES = 1 << 20


def checksum(chunks: Iterable[bytes | memoryview]) -> str:
    value = 0
    for chunk in chunks:
        value = zlib.crc32(chunk, value)
    return f"{value:08x}"


def chunks_of(path: Location) -> Iterator[bytes]:
    with open_input(path) as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def cause_of(error: InputError, path: Location) -> str:
    return str(error).removeprefix(f"{path}: ").removeprefix("damaged: ")


def sealed(value: Mapping[str, Any], *, indent: int | None = 2) -> str:
    """Return a JSON object's text, with its checksum as the last key."""
    plain = json.loads(json.dumps(value))
    separators = None if indent else (",", ":")
    return json.dumps({**plain, _KEY: digest(plain)}, indent=indent, separators=separators) + "\n"


def read_sealed(path: Location) -> dict[str, Any]:
    try:
        value = read_json(path)
    except InputError as error:
        raise Damaged(path, cause_of(error, path)) from None
    if not isinstance(value, dict):
        raise Damaged(path, "not a JSON object")
    if _KEY in value and value.pop(_KEY) != digest(value):
        raise Damaged(path)
    return value


def checksum_file(path: Location) -> Location:
    return path.with_name(f".{path.name}.checksum")


def seal(path: Location, value: str | None = None) -> None:
    """Keep the checksum of a file that has just been written. It stands twice, so that damage to it shows."""
    value = value or checksum(chunks_of(local_copy(path)))
    write_atomically(checksum_file(path), f"{value} {value}\n")


def sealed_value(path: Location) -> str | None:
    """Return the checksum that was kept for a file, unless there is none or it is itself damaged."""
    file = checksum_file(path)
    if not file.exists():
        return None
    found = re.fullmatch(rb"([0-9a-f]{8}) \1\n", read_bytes(file, limit=1 << 10))
    return found[1].decode() if found else None


def check_seal(path: Location) -> None:
    if not path.exists():
        raise Damaged(path, "there is no such file")
    expected = sealed_value(path)
    if expected and checksum(chunks_of(local_copy(path))) != expected:
        raise Damaged(path)


def folder_checksum(folder: Path) -> str:
    names = sorted(files_in(folder, recursive=True))
    return checksum(chunk for name in names for chunk in (name.encode(), (folder / name).read_bytes()))


def check_generated(folder: Path) -> None:
    """Check a generated set, whose thousands of small files have one checksum."""
    expected = sealed_value(folder)
    if expected and folder_checksum(folder) != expected:
        raise Damaged(folder)
