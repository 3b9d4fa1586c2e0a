"""A matrix of numbers in a `.npy` file, which may be a user's, and may be larger than memory."""

import io
import math
import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.checksums import cause_of, check_seal, checksum, checksum_file, seal
from data_pipelines.storage.files import open_input, write_atomically
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.record_files import Record, write_records
from data_pipelines.storage.remote import Location

BLOCK_BYTES = 16 << 20
_MIN_SPILL_BYTES = 32 << 20


def write_matrix(path: Location, matrix: NDArray[np.float32]) -> None:
    # Saved through a buffer: writing straight to a file, NumPy would hide the cause of a failed write.
    buffer = io.BytesIO()
    np.save(buffer, matrix)
    checksum_file(path).unlink(missing_ok=True)
    write_atomically(path, buffer.getvalue())
    seal(path, checksum([buffer.getbuffer()]))


def read_stored_matrix(path: Location) -> NDArray[np.float32]:
    """Read a matrix that `write_matrix` wrote."""
    check_seal(path)
    try:
        return read_matrix(path)
    except InputError as error:
        raise Damaged(path, cause_of(error, path)) from None


def read_matrix(path: Location, *, on_regions: Callable[[int], None] | None = None) -> NDArray[np.float32]:
    """Read a finite float32 matrix. A large one is memory-mapped, and a small one copied.

    With `on_regions`, an array of images x regions x width gives its mean over the regions, and that gets their number.
    """
    path = local_copy(path)
    with open_input(path) as file:
        if file.read(6) != b"\x93NUMPY":
            raise InputError(f"{path}: not a NumPy .npy file")
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # a damaged header is parsed as Python, and can raise nearly anything
        raise InputError(f"{path}: cut short, or not a plain array of numbers: {error}") from None
    if on_regions and stored.ndim == 3:
        on_regions(stored.shape[1])
    if stored.ndim not in ((2, 3) if on_regions else (2,)) or stored.size == 0 or stored.dtype.kind not in "biuf":
        raise InputError(f"{path}: expected a matrix of numbers, found shape {stored.shape} of {stored.dtype}")
    is_ready = stored.ndim == 2 and stored.dtype == np.float32 and stored.flags.c_contiguous
    matrix = np.asarray(stored) if is_ready and stored.nbytes >= _MIN_SPILL_BYTES else _converted(stored)
    for first, block in row_blocks(matrix):
        finite = np.isfinite(block)
        if not finite.all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(f"{path}: NaN or infinity at index [{first + row}, {column}]")
    return matrix


def _owners(matrix: NDArray[Any]) -> list[Any]:
    """Return the array, the arrays that it is a view of, and last the owner of their memory, if they have one."""
    base = matrix.base
    return [matrix, *(_owners(base) if isinstance(base, np.ndarray) else [base])]


def row_blocks(matrix: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield a matrix in blocks, each with its first row. Of a memory-mapped one, only a block is ever in memory."""
    step = max(1, BLOCK_BYTES // max(1, matrix[:1].nbytes))
    (*_, mapped, owner) = _owners(matrix)
    for first in range(0, len(matrix), step):
        # To read past the end of a mapped file would kill the process.
        if isinstance(owner, mmap.mmap) and owner.size() < len(owner):
            raise InputError(f"{mapped.filename}: it changed while it was being read. Run the command again")
        block = np.array(matrix[first : first + step], order="C")
        let_go(matrix)
        yield first, block


def hashed_bytes(matrix: NDArray[Any]) -> Iterator[bytes | memoryview]:
    """Yield what `digest` takes of an array, a block at a time."""
    yield f"{matrix.dtype.str}{matrix.shape}".encode()
    yield from (block.data for _, block in row_blocks(matrix))


def gathered(shape: tuple[int, ...], rows: Iterable[Record]) -> NDArray[np.float32]:
    """Build a matrix from numbered rows, which may come in any order. A large one lies in a mapped scratch file."""
    size = 4 * math.prod(shape)
    with tempfile.TemporaryFile() if size >= _MIN_SPILL_BYTES else io.BytesIO() as file:
        write_records(file, rows, 4 * shape[1])
        if isinstance(file, io.BytesIO):
            return np.frombuffer(file.getvalue().ljust(size, b"\0"), np.float32).reshape(shape).copy()
        file.truncate(size)
        return np.asarray(np.memmap(file, np.float32, "r", shape=shape))


def _converted(matrix: NDArray[Any]) -> NDArray[np.float32]:
    blocks = ((first, block.mean(1, np.float64) if block.ndim == 3 else block) for first, block in row_blocks(matrix))
    with np.errstate(over="ignore"):
        return gathered((len(matrix), matrix.shape[-1]), ((n, block.astype(np.float32).data) for n, block in blocks))


def spilled(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Move a large matrix to a memory-mapped scratch file, if the disk has room, so that `let_go` can free it."""
    try:
        return matrix if matrix.nbytes < _MIN_SPILL_BYTES else _converted(matrix)
    except OSError:
        return matrix


def let_go(matrix: NDArray[np.float32]) -> None:
    """Free the memory of a memory-mapped matrix. Its pages are read from the file again on the next use."""
    owner = _owners(matrix)[-1]
    if isinstance(owner, mmap.mmap) and not matrix.flags.writeable:
        owner.madvise(mmap.MADV_DONTNEED)
