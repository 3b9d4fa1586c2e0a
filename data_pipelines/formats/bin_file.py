"""Check that a fastText `.bin` is whole. fastText does not: on half a download it loops for ever, or reads noise."""

import mmap
import struct
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.storage.files import open_input

_MAGIC = struct.pack("<i", 793712314)
_DICTIONARY_OFFSET = 64
_DICTIONARY = struct.Struct("<iiiqq")  # entries, words, labels, tokens, pruned pairs
_WORD_TRAILER_BYTES = 10  # each word is followed by a NUL, its count and its type
_MATRIX = struct.Struct("<?qq")  # quantised, rows, columns


def _is_whole(content: mmap.mmap) -> bool:
    entries, *_, pruned = _DICTIONARY.unpack_from(content, _DICTIONARY_OFFSET)
    position = _DICTIONARY_OFFSET + _DICTIONARY.size
    for _ in range(entries):
        end = content.find(b"\0", position)
        if end < 0:
            return False
        position = end + _WORD_TRAILER_BYTES
    position += 8 * max(pruned, 0)
    for _ in ("input", "output"):
        quantised, rows, columns = _MATRIX.unpack_from(content, position)
        if quantised:
            return True
        position += _MATRIX.size + 4 * rows * columns
    return position <= len(content)


def check_bin(path: Path) -> None:
    with open_input(path) as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise InputError(f"{path}: not a fastText model")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            try:
                whole = _is_whole(content)
            except (struct.error, OverflowError):
                whole = False
    if not whole:
        raise InputError(f"{path}: cut short, or damaged")
