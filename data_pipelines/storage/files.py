"""Text files as people save them, atomic writes, and content hashes; on a disk or in a bucket."""

import codecs
import errno
import hashlib
import io
import json
import lzma
import os
import shutil
import stat
import tempfile
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, BinaryIO, cast

import numpy as np
from fsspec.compression import compr

from data_pipelines.errors import InputError, StorageError
from data_pipelines.storage.remote import FileFacts, Location, RemotePath

MAX_TEXT_BYTES = 1 << 30
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz"}
_REREADS = 5
_UPLOAD_BYTES_IN_MEMORY = 256 << 20


@contextmanager
def open_input(path: Location) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") if isinstance(path, Path) else io.BytesIO() as file:
            if isinstance(path, RemotePath):
                path.download(file)
                file.seek(0)
            yield file
    except StorageError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


def read_bytes(path: Location, *, limit: int) -> bytes:
    with open_input(path) as file:
        # A pipe has no size, so the read is bounded too.
        size = os.fstat(file.fileno()).st_size if isinstance(path, Path) else 0
        content = file.read(limit + 1) if size <= limit else b""
        if max(size, len(content)) > limit:
            raise InputError(f"{path}: larger than the limit of {limit >> 10:,} KB")
        return content


def text_encoding(head: bytes) -> str:
    """Return the Unicode encoding of any text, JSON or not, that begins with these bytes."""
    return json.detect_encoding(head)


def decode_blocks(chunks: Iterable[bytes], source: object, *, longest: int | None = None) -> Iterator[list[str]]:
    """Yield the lines that each chunk of a text completes, whatever its byte-order mark and line ends.

    A line that is still unfinished at the end of a chunk keeps only its `longest` first characters.
    """
    decoder = None
    unfinished = ""
    finished = 0
    for chunk in chain(chunks, [b""]):
        decoder = decoder or io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(text_encoding(chunk))(), True)
        try:
            text = unfinished[:longest] + decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line = finished + error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{source}, line {line}: not UTF-8 text. Save the file as UTF-8") from None
        if "\0" in text:
            raise InputError(f"{source}: not UTF-8 text (it has NUL bytes). Save the file as UTF-8")
        # Not str.splitlines, which also breaks at characters that captions contain, such as U+2028.
        *lines, unfinished = text.split("\n")
        if not chunk and unfinished.removesuffix("\x1a"):
            lines.append(unfinished.removesuffix("\x1a"))
        finished += len(lines)
        if lines:
            yield [line.lstrip("\ufeff") for line in lines]


def decode_lines(content: bytes, source: object) -> list[str]:
    """The lines of a text, less blank last lines."""
    lines = [line for block in decode_blocks([content], source) for line in block]
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


@contextmanager
def open_unpacked(path: Location) -> Iterator[BinaryIO]:
    """Open a file, and unpack it if its name ends in `.gz`, `.bz2` or `.xz`."""
    with open_input(path) as file:
        try:
            yield compr[_COMPRESSIONS.get(PurePath(path.name).suffix.lower())](file, mode="rb")
        except (EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{path}: cannot be unpacked: {error}") from None


def unpacked_suffix(path: Path) -> str:
    """Return the ending of a file's name in lower case, so that `a.CSV` and `a.csv.gz` both give `.csv`."""
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def read_lines(path: Location, *, limit: int = MAX_TEXT_BYTES) -> list[str]:
    if PurePath(path.name).suffix.lower() not in _COMPRESSIONS:
        return decode_lines(read_bytes(path, limit=limit), path)
    with open_unpacked(path) as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 10:,} KB, when unpacked")
    return decode_lines(content, path)


def find_file(folder: Path, name: str) -> Path | None:
    """Find the file called `name` in a folder, in any letter case."""
    if (folder / name).exists():
        return folder / name
    matches = sorted(path for path in folder.iterdir() if path.name.lower() == name.lower())
    if len(matches) > 1:
        raise InputError(f"{folder}: both {matches[0].name} and {matches[1].name} could be {name}")
    return matches[0] if matches else None


def facts_of(path: Location) -> FileFacts | None:
    """Return a file's size and modification time, or None if there is no such file."""
    if isinstance(path, RemotePath):
        return path.facts()
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            return FileFacts(status.st_size, status.st_mtime)
    return None


def files_in(folder: Location, *, recursive: bool = False) -> dict[str, FileFacts]:
    """Return each file's size and modification time, by its path within the folder, which need not exist."""
    if isinstance(folder, RemotePath):
        return folder.files(recursive=recursive)
    paths = folder.glob("**/*" if recursive else "*")
    return {path.relative_to(folder).as_posix(): facts for path in paths if (facts := facts_of(path))}


def names_in(folder: Location) -> set[str]:
    """Return the names of the files and subfolders in a folder, which need not exist."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return {path.name for path in folder.iterdir()}
    return set()


@contextmanager
def _replacing_on_disk(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing(path: Location) -> Iterator[BinaryIO]:
    """Open a file for an atomic write. Readers see the old file or the whole new one, even after a crash."""
    try:
        if isinstance(path, Path):
            with _replacing_on_disk(path) as file:
                yield file
        else:
            with tempfile.SpooledTemporaryFile(_UPLOAD_BYTES_IN_MEMORY) as draft:
                yield cast(BinaryIO, draft)
                path.upload(cast(BinaryIO, draft))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        full = path if isinstance(path, Path) else tempfile.gettempdir()
        raise StorageError(f"{full}: the disk is full") from None


def write_atomically(path: Location, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_if_different(path: Location, content: bytes) -> None:
    if not path.is_file() or read_bytes(path, limit=MAX_TEXT_BYTES) != content:
        write_atomically(path, content)


def move(source: Location, target: Location) -> None:
    """Move a file over any that is there. A bucket has no such operation, so there it is copied and deleted."""
    if isinstance(source, Path) and isinstance(target, Path):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
        return
    with open_input(source) as original, replacing(target) as copy:
        shutil.copyfileobj(original, copy)
    source.unlink(missing_ok=True)


def read_json(path: Location) -> Any:
    # pyarrow asks for an object's size, then reads that many bytes, so an object replaced in between is truncated.
    for _ in range(_REREADS if isinstance(path, RemotePath) else 0):
        with suppress(ValueError, RecursionError):
            return json.loads(read_bytes(path, limit=MAX_TEXT_BYTES))
    try:
        return json.loads(read_bytes(path, limit=MAX_TEXT_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged: {error}") from None


def write_json(path: Location, value: object) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n")


def digest(*parts: object) -> str:
    """A short, stable hash of arrays, of iterators of bytes, and of values that JSON can hold."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, Iterator):
            for chunk in part:
                hasher.update(chunk)
        else:
            hasher.update(json.dumps(part, sort_keys=True).encode() + b"\n")
    return hasher.hexdigest()[:16]
