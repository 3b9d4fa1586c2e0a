"""Read the files that are named by the hash of their content. That name is their checksum, in every release."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.arrays import read_stored_matrix
from data_pipelines.storage.checksums import cause_of
from data_pipelines.storage.files import MAX_TEXT_BYTES, digest, read_bytes, read_json
from data_pipelines.storage.remote import Location


def _check(path: Location, content: object) -> None:
    if digest(content) != path.name.partition(".")[0].removeprefix("used-"):
        raise Damaged(path)


def read_gold(path: Location) -> Any:
    try:
        trees = read_json(path)
    except InputError as error:
        raise Damaged(path, cause_of(error, path)) from None
    _check(path, trees)
    return trees


def read_used_vectors(path: Location) -> NDArray[np.float32]:
    matrix = read_stored_matrix(path)
    _check(path, matrix)
    return matrix


def checked_trees(path: Location) -> Location:
    """Return the path of a file of imported trees, once it has been checked."""
    _check(path, read_bytes(path, limit=MAX_TEXT_BYTES).decode(errors="replace") if path.exists() else None)
    return path
