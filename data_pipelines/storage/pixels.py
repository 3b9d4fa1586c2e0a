"""Decoded part images, in one file that is read a batch at a time, so that memory does not grow with the set."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.storage.checksums import checksum_file, seal
from data_pipelines.storage.files import facts_of, replacing
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.record_files import read_records, write_records
from data_pipelines.storage.remote import Location


@dataclass(frozen=True)
class Pixels:
    """A file of `side` by `side` images, a byte for each pixel, concatenated in the order of their numbers."""

    path: Location
    side: int

    @cached_property
    def _local_path(self) -> Path:
        return local_copy(self.path)

    def is_whole(self, images: int) -> bool:
        facts = facts_of(self.path)
        return facts is not None and facts.size == images * self.side**2

    def write(self, images: Iterable[tuple[int, bytes]]) -> None:
        """Write the file from pairs of an image's number and its pixels, which may come in any order."""
        checksum_file(self.path).unlink(missing_ok=True)
        with replacing(self.path) as file:
            write_records(file, images, self.side**2)
        seal(self.path)

    def read(self, numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
        with self._local_path.open("rb", buffering=0) as file:
            images = np.empty((len(numbers), self.side, self.side), dtype=np.uint8)
            read_records(file, numbers, images)
        return images
