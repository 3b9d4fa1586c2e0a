"""Read and write safetensors files, on a disk or in a bucket."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from data_pipelines.errors import InputError, StorageError
from data_pipelines.files import replacing
from data_pipelines.remote import Location, RemotePath

if TYPE_CHECKING:
    from torch import Tensor

_TYPES = {"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64"} | {
    f"{kind}{bits}": f"{kind[0].upper()}{bits}" for kind in ("float", "int", "uint") for bits in (8, 16, 32, 64)
}


# Selection, scoring and the curves each read a configuration's epochs, which do not change once they are written.
@lru_cache(maxsize=256)
def _fetch_epoch(path: RemotePath) -> bytes:
    return _fetch(path)


def _fetch(path: RemotePath) -> bytes:
    path.download(content := io.BytesIO())
    return content.getvalue()


def under(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def read_tensors(path: Location, framework: str, prefix: str = "") -> tuple[dict[str, Any], dict[str, str]]:
    try:
        if isinstance(path, RemotePath):
            content = _fetch_epoch(path) if framework == "numpy" else _fetch(path)
            tensors = import_module(f"safetensors.{framework}").load(content)
            header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
            return under(prefix, tensors), header.get("__metadata__", {})
        with safe_open(path, framework) as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}, file.metadata() or {}
    except StorageError:
        raise
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged ({error}). Delete its folder to train it again") from None


def write_tensors(path: Location, tensors: Mapping[str, "Tensor"], metadata: dict[str, str] | None = None) -> None:
    """Write tensors straight from their memory. The library's writer copies them twice, and refuses tied weights."""
    import torch

    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    # The widest first, so that each starts at a multiple of its width.
    ordered, end = sorted(tensors.items(), key=lambda item: (-item[1].element_size(), item[0])), 0
    for name, tensor in ordered:
        kind = _TYPES[str(tensor.dtype).removeprefix("torch.")]
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [end, end := end + tensor.nbytes]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with replacing(path) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, tensor in (item for item in ordered if item[1].numel()):
            flat = tensor.detach().cpu().contiguous()
            file.write(flat.as_strided([flat.numel()], [1]).view(torch.uint8).numpy().data)
