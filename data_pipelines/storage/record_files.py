"""Files of records that all have one size, such as decoded images or rows of features, read a batch at a time.

They are not memory-mapped, since mapped pages count against a process until all are resident. The trials on a node
share what they read through the system's file cache, which gives way when memory is short.
"""

import os
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Record = tuple[int, bytes | memoryview]
"""The number of a record, and its content. The content may run on into the next records."""


def write_records(file: IO[bytes], records: Iterable[Record], size: int) -> None:
    """Write records of `size` bytes, which may come in any order."""
    for number, content in records:
        file.seek(number * size)
        file.write(content)


def read_records(file: IO[bytes], numbers: NDArray[np.int64], into: NDArray[Any]) -> None:
    """Fill each row of `into` with the record of that number."""
    for row, number in zip(into, numbers.tolist(), strict=True):
        if os.preadv(file.fileno(), [row.data], number * row.nbytes) != row.nbytes:
            raise OSError(f"{file.name}: cut short. Delete it, and run the command again")


def read_ahead(file: IO[bytes], numbers: NDArray[np.int64], size: int) -> None:
    """Have the system fetch these records while the caller computes. macOS has no such call."""
    for number in numbers.tolist() if hasattr(os, "posix_fadvise") else ():
        os.posix_fadvise(file.fileno(), number * size, size, os.POSIX_FADV_WILLNEED)
