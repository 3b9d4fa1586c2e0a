"""Image features that stay on disk. A trial reads the same rows as from memory, so it learns the same."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
from numpy.typing import NDArray

from data_pipelines.storage.checksums import checksum_file, seal
from data_pipelines.storage.files import facts_of, replacing
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.record_files import Record, read_ahead, read_records, write_records
from data_pipelines.storage.remote import Location


@dataclass(frozen=True)
class StreamedFeatures:
    """A file of float32 rows. Like a matrix, it has a `shape` and is indexed by an array of rows."""

    path: Location
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return 4 * self.shape[0] * self.shape[1]

    def _open(self) -> IO[bytes]:
        return local_copy(self.path).open("rb", buffering=0)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = self._open()
        weakref.finalize(self, file.close)
        return file

    def is_whole(self) -> bool:
        facts = facts_of(self.path)
        return facts is not None and facts.size == self.nbytes

    def write(self, rows: Iterable[Record]) -> None:
        checksum_file(self.path).unlink(missing_ok=True)
        with replacing(self.path) as file:
            write_records(file, rows, 4 * self.shape[1])
        seal(self.path)

    def read_ahead(self, rows: NDArray[np.int64]) -> None:
        read_ahead(self._file, rows, 4 * self.shape[1])

    def __getitem__(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        features = np.empty((len(rows), self.shape[1]), np.float32)
        read_records(self._file, rows, features)
        return features
