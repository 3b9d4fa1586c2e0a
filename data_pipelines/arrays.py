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

_ROWS_CHECKED_AT_ONCE = 8192
_BYTES_WORTH_SPILLING = 32 << 20


def write_matrix(path: Location, matrix: NDArray[np.float32]) -> None:
    # Straight to a file, NumPy would hide the cause of a failed write.
    buffer = io.BytesIO()
    np.save(buffer, matrix)
    write_atomically(path, buffer.getvalue())


def read_matrix(path: Location) -> NDArray[np.float32]:
    """A finite float32 matrix. One that is float32 already is mapped, not copied."""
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
    for first in range(0, len(matrix), _ROWS_CHECKED_AT_ONCE):
        finite = np.isfinite(matrix[first : first + _ROWS_CHECKED_AT_ONCE])
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(f"{path}: NaN or infinity at index [{first + row}, {column}]")
    return matrix


def spilled(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """The same values, mapped from a scratch file if they are many and it has room, so that `let_go` applies."""
    if matrix.nbytes < _BYTES_WORTH_SPILLING:
        return matrix
    try:
        with tempfile.TemporaryFile() as file:
            matrix.tofile(file)
            return np.asarray(np.memmap(file, matrix.dtype, "r", shape=matrix.shape))
    except OSError:
        return matrix


def let_go(matrix: NDArray[np.float32]) -> None:
    """Give back the memory of a matrix that is mapped from a file. It is read again if it is used again."""
    owner: object = matrix
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and not matrix.flags.writeable:
        owner.madvise(mmap.MADV_DONTNEED)
