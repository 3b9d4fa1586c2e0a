"""Read and write safetensors files, on a disk or in a bucket. Each has its checksum in its header."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from data_pipelines.errors import Damaged, InputError, StorageError, one_line
from data_pipelines.storage.checksums import checksum, chunks_of
from data_pipelines.storage.files import replacing
from data_pipelines.storage.remote import Location, RemotePath

if TYPE_CHECKING:
    from torch import Tensor

_TYPES = {"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64"} | {
    f"{kind}{bits}": f"{kind[0].upper()}{bits}" for kind in ("float", "int", "uint") for bits in (8, 16, 32, 64)
}
_KEY = "crc32"
_ZEROS = "00000000"
_CHECKSUM = re.compile(rb'"crc32":"([0-9a-f]{8})"')
_MOST_HEADER_BYTES = 1 << 30


# Selection, scoring and the curves each read a configuration's epochs, which do not change once they are written.
@lru_cache(maxsize=256)
def _fetch_epoch(path: RemotePath) -> bytes:
    return _fetch(path)


def _fetch(path: RemotePath) -> bytes:
    content = io.BytesIO()
    path.download(content)
    return content.getvalue()


def under(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def _zeroed(start: bytes) -> tuple[bytes, str | None]:
    """Return the start of a file with zeros for its checksum, as when that was computed, and the checksum."""
    found = _CHECKSUM.search(start, 0, 8 + int.from_bytes(start[:8], "little") % _MOST_HEADER_BYTES)
    return (
        (start[: found.start(1)] + _ZEROS.encode() + start[found.end(1) :], found[1].decode())
        if found
        else (start, None)
    )


def _check(path: Location, chunks: Iterator[bytes]) -> bool:
    start, expected = _zeroed(next(chunks, b""))
    if expected and checksum(chain([start], chunks)) != expected:
        raise Damaged(path)
    return bool(expected)


# An epoch's file is read many times. A change to it changes the time of its last change, which no program can set.
@lru_cache(maxsize=1 << 14)
def _check_version(path: Path, *version: int) -> bool:
    return _check(path, chunks_of(path))


def check_tensors(path: Location) -> bool:
    """Raise `Damaged` if a file is. Return whether it has a checksum; without one, only its form is checked."""
    with _naming(path):
        if isinstance(path, RemotePath):
            content = _fetch(path)
            _header(content)
            return _check(path, iter([content]))
        status = path.stat()
        has_checksum = _check_version(path, status.st_ino, status.st_size, status.st_ctime_ns)
        safe_open(path, "numpy")  # checks the header against the file's length
        return has_checksum


def _header(content: bytes) -> Any:
    return json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])


@contextmanager
def _naming(path: Location) -> Iterator[None]:
    try:
        yield
    except (StorageError, Damaged):
        raise
    except (OSError, SafetensorError, InputError, ValueError) as error:
        raise Damaged(path, getattr(error, "strerror", None) or one_line(error, 100)) from None


def read_tensors(path: Location, framework: str, prefix: str = "") -> tuple[dict[str, Any], dict[str, str]]:
    with _naming(path):
        if isinstance(path, RemotePath):
            content = _fetch_epoch(path) if framework == "numpy" else _fetch(path)
            _check(path, iter([content]))
            tensors = under(prefix, import_module(f"safetensors.{framework}").load(content))
            metadata = _header(content).get("__metadata__", {})
        else:
            check_tensors(path)
            with safe_open(path, framework) as file:
                names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
                tensors = {name.removeprefix(prefix): file.get_tensor(name) for name in names}
                metadata = file.metadata()
    return tensors, {key: value for key, value in (metadata or {}).items() if key != _KEY}


def _write(path: Location, start: bytes, rest: Sequence[memoryview] = ()) -> None:
    """Write a file whose start has zeros for its checksum."""
    value = checksum([start, *rest])
    with replacing(path) as file:
        file.write(start.replace(f'"{_KEY}":"{_ZEROS}"'.encode(), f'"{_KEY}":"{value}"'.encode(), 1))
        file.writelines(rest)


def write_arrays(path: Location, arrays: dict[str, NDArray[Any]], metadata: Mapping[str, str]) -> None:
    _write(path, safetensors.numpy.save(arrays, {_KEY: _ZEROS, **metadata}))


def write_tensors(path: Location, tensors: Mapping[str, "Tensor"], metadata: dict[str, str] | None = None) -> None:
    """Write tensors straight from their memory. The library's writer copies them twice, and refuses tied weights."""
    import torch

    header: dict[str, object] = {"__metadata__": {_KEY: _ZEROS, **(metadata or {})}}
    # The widest first, so that each starts at a multiple of its width.
    ordered = sorted(tensors.items(), key=lambda item: (-item[1].element_size(), item[0]))
    end = 0
    for name, tensor in ordered:
        kind = _TYPES[str(tensor.dtype).removeprefix("torch.")]
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [end, end + tensor.nbytes]}
        end += tensor.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    flat = (tensor.detach().cpu().contiguous() for _, tensor in ordered if tensor.numel())
    contents = [tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data for tensor in flat]
    _write(path, len(text).to_bytes(8, "little") + text, contents)
