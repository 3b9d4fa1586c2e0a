"""Raw captions and their images, as every reader returns them."""

import hashlib
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.storage.checksums import chunks_of
from data_pipelines.storage.files import MAX_TEXT_BYTES, read_bytes

MAX_PHOTOGRAPH_BYTES = 256 << 20


@cache
def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a whole zip file ({error})") from None


class ImagePlace(NamedTuple):
    """A file, or a member of a zip file."""

    path: str
    member: str = ""

    @classmethod
    def named(cls, text: str) -> "ImagePlace":
        """Parse a location from the text that `str` gives for it."""
        archive = next((path for path in Path(text).parents if path.suffix.lower() == ".zip" and path.is_file()), None)
        return cls(str(archive), text.removeprefix(f"{archive}/")) if archive else cls(text)

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else self.path

    def read(self, *, limit: int = MAX_PHOTOGRAPH_BYTES) -> bytes:
        if not self.member:
            return read_bytes(Path(self.path), limit=limit)
        archive = open_archive(Path(self.path))
        try:
            if archive.getinfo(self.member).file_size > limit:
                raise InputError(f"{self}: larger than the limit of {limit >> 10:,} KB")
            return archive.read(self.member)
        except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self}: cannot be read: {error}") from None

    def version(self) -> list[int]:
        """Return the file's size and modification time, which change when it does; empty if it cannot be found."""
        try:
            status = Path(self.path).stat()
        except (OSError, ValueError):
            return []
        return [status.st_size, status.st_mtime_ns]


class SourceFile(NamedTuple):
    file: str
    role: str
    """What it was read for: a split's name, `captions` or `splits`."""
    sha256: str

    @classmethod
    def of(cls, place: ImagePlace, role: str) -> "SourceFile":
        if place.member:
            return cls(str(place), role, hashlib.sha256(place.read(limit=MAX_TEXT_BYTES)).hexdigest())
        hasher = hashlib.sha256()
        for chunk in chunks_of(Path(place.path)):
            hasher.update(chunk)
        return cls(str(place), role, hasher.hexdigest())


class Caption(NamedTuple):
    text: str
    image: str
    where: str
    """The caption's place in its source file, for error messages."""
    tree: str = ""
    is_tokenised: bool = False
    """Whether the source gives the tokens, as a treebank does. Then `tree` is known to be of them."""


@dataclass(frozen=True)
class Collection:
    captions: Sequence[Caption]
    photographs: Mapping[str, ImagePlace] = field(default_factory=dict)
    features: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """The features of each image, if the source gives them in place of photographs."""
    splits: Mapping[str, str] = field(default_factory=dict)
    """The split of each image, if the source gives one."""
    sources: Sequence[SourceFile] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many things of each kind were no part of any sentence, such as a treebank's empty elements."""
