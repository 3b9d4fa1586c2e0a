"""A matrix of numbers in a `.npy` file, which may be a user's."""

import io
import mmap
import tempfile

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.files import open_input, write_atomically
from data_pipelines.local_copies import local_copy
from data_pipelines.remote import Location

_CHECK_CHUNK_ROWS = 8192
_MIN_SPILL_BYTES = 32 << 20


def write_matrix(path: Location, matrix: NDArray[np.float32]) -> None:
    # Saved through a buffer: writing straight to a file, NumPy would hide the cause of a failed write.
    buffer = io.BytesIO()
    np.save(buffer, matrix)
    write_atomically(path, buffer.getvalue())


def read_matrix(path: Location) -> NDArray[np.float32]:
    """Read a finite float32 matrix. A file that is float32 already is memory-mapped, not copied."""
    path = local_copy(path)
    with open_input(path) as file:
        if file.read(6) != b"\x93NUMPY":
            raise InputError(f"{path}: not a NumPy .npy file")
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # a damaged header is parsed as Python, and can raise nearly anything
        raise InputError(f"{path}: cut short, or not a plain array of numbers: {error}") from None
    if stored.ndim != 2 or stored.size == 0 or stored.dtype.kind not in "biuf":
        raise InputError(f"{path}: expected a matrix of numbers, found shape {stored.shape} of {stored.dtype}")
    with np.errstate(over="ignore"):
        matrix = np.ascontiguousarray(stored, dtype=np.float32)
    for first in range(0, len(matrix), _CHECK_CHUNK_ROWS):
        finite = np.isfinite(matrix[first : first + _CHECK_CHUNK_ROWS])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(f"{path}: NaN or infinity at index [{first + row}, {column}]")
    return matrix


def spilled(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Move a large matrix to a memory-mapped scratch file, if the disk has room, so that `let_go` can free it."""
    if matrix.nbytes < _MIN_SPILL_BYTES:
        return matrix
    try:
        with tempfile.TemporaryFile() as file:
            matrix.tofile(file)
            return np.asarray(np.memmap(file, matrix.dtype, "r", shape=matrix.shape))
    except OSError:
        return matrix


def let_go(matrix: NDArray[np.float32]) -> None:
    """Free the memory of a memory-mapped matrix. Its pages are read from the file again on the next use."""
    owner: object = matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and not matrix.flags.writeable:
        owner.madvise(mmap.MADV_DONTNEED)
