"""The rule for every file: treesweep replaces or deletes only what it wrote itself and nobody has changed since.

Any other file is the user's. It is never deleted, and when its name is needed it is kept under another one. A file
with no recorded checksum counts as the user's, so a crash or a lost record costs a spare copy and loses nothing.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Self

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.checksums import checksum, chunks_of, read_sealed, sealed
from data_pipelines.storage.files import move, names_in, write_atomically
from data_pipelines.storage.remote import Location

LEDGER = ".treesweep-files.json"


@dataclass(frozen=True)
class KeptFile:
    """A user's file that was moved out of the way. As a string, it is the message for the user."""

    path: Location
    kept_as: Location

    def __str__(self) -> str:
        return f"{self.path} is not known to be as treesweep wrote it, so it is kept as {self.kept_as.name}"


def _is_link(path: Location) -> bool:
    return isinstance(path, Path) and path.is_symlink()


def _is_taken(path: Location) -> bool:
    return _is_link(path) or path.exists()


def holds(path: Location, content: bytes) -> bool:
    """Whether `path` is a plain file with this content."""
    return not _is_link(path) and path.is_file() and b"".join(chunks_of(path)) == content


def free_name(path: Location, *, content: bytes | None = None) -> Location:
    """Return the first of `a.csv`, `a-2.csv`, `a-3.csv`, ... that is unused, or that holds `content` already."""
    name = PurePosixPath(path.name)
    candidate = path
    numbers = count(2)
    while _is_taken(candidate) and not (content is not None and holds(candidate, content)):
        candidate = path.with_name(f"{name.stem}-{next(numbers)}{name.suffix}")
    return candidate


def check_new_folder(folder: Location) -> None:
    """Refuse a folder that is to be written as a whole, unless it is absent or empty."""
    if _is_taken(folder) and (not folder.is_dir() or names_in(folder)):
        raise InputError(f"{folder}: it exists. Name a new folder")


class OwnFiles:
    """The files that treesweep wrote in one folder, each with the checksum that it had then.

    A folder that has a record of its own, as a sweep's has, passes its `checksums`. Any other uses `load` and `save`.
    Names are paths within the folder, with forward slashes.
    """

    def __init__(self, folder: Location, checksums: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.checksums = dict(checksums or {})
        self._ledger = folder / LEDGER
        self.kept: list[KeptFile] = []
        """The user's files that have been moved so far. The command must tell the user of each."""

    @classmethod
    def load(cls, folder: Location, *, ledger: Location | None = None) -> Self:
        """Read the folder's ledger, which may lie elsewhere. If it is missing or damaged, every file is the user's."""
        own = cls(folder)
        own._ledger = ledger or own._ledger
        with suppress(Damaged):
            checksums = read_sealed(own._ledger).get("files")
            own.checksums = checksums if isinstance(checksums, dict) else {}
        return own

    def save(self) -> None:
        write_atomically(self._ledger, sealed({"files": self.checksums}))

    def is_own(self, name: str) -> bool:
        """Whether the file is there, was written by treesweep, and is unchanged."""
        path = self.folder / name
        is_inside = not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts
        if name not in self.checksums or not is_inside or _is_link(path) or not path.is_file():
            return False
        return checksum(chunks_of(path)) == self.checksums[name]

    def users_files(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` that exist and may be neither replaced nor deleted."""
        return [name for name in names if _is_taken(self.folder / name) and not self.is_own(name)]

    def make_way(self, name: str, content: bytes | None = None) -> None:
        """Let `name` be written: a user's `a.md` becomes `a.kept.md`, unless it holds the new `content` already."""
        path = self.folder / name
        if self.is_own(name) or not _is_taken(path):
            return
        if not _is_link(path) and not path.is_file():
            raise InputError(f"{path}: something of yours is in the way of this file. Move it")
        if content is not None and holds(path, content):
            return
        parts = PurePosixPath(name)
        kept_as = free_name(path.with_name(f"{parts.stem}.kept{parts.suffix}"))
        move(path, kept_as)
        self.kept.append(KeptFile(path, kept_as))

    def write(self, name: str, content: bytes | str) -> None:
        content = content.encode() if isinstance(content, str) else content
        self.make_way(name, content)
        write_atomically(self.folder / name, content)
        self.checksums[name] = checksum([content])

    def add(self, names: Iterable[str]) -> None:
        """Record files that other code of treesweep has just written, after `make_way` for each."""
        for name in names:
            self.checksums[name] = checksum(chunks_of(self.folder / name))

    def remove(self, names: Iterable[str]) -> None:
        """Delete those of `names` that are treesweep's own, and leave the others where they are."""
        for name in list(names):
            if self.is_own(name):
                (self.folder / name).unlink(missing_ok=True)
            self.checksums.pop(name, None)
