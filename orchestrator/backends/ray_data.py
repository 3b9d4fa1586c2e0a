"""Read a corpus with Ray Data, before Tune takes the CPUs. Read any later, it would wait for ever."""

import logging
import warnings
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import ray.data
from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

from data_pipelines.corpus import Split
from data_pipelines.errors import InputError
from data_pipelines.images import decode_part
from data_pipelines.pixels import Pixels
from data_pipelines.shards import Shards

_IMAGES_AT_ONCE = 128
_BYTES_IN_FLIGHT = 128 << 20


def quieten() -> None:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().print_on_execution_start = False


def _dataset(shards: Shards, kind: str) -> Any:
    quieten()
    # Given whole paths, Ray would read a `?` or `#` in them as in a URI, and a folder named `lr=0.1` as a column.
    folder = SubTreeFileSystem(str(shards.folder), LocalFileSystem())
    files = [path.name for path in shards.files(kind)]
    return ray.data.read_parquet(files, filesystem=folder, override_num_blocks=len(files))


def blocks(dataset: Any) -> Iterator[pa.Table]:
    return map(pa.table, dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def read_splits(shards: Shards) -> dict[str, Split]:
    with warnings.catch_warnings(action="ignore"):  # advice on tuning, meant for large pipelines
        captions = [block.drop_columns(["text"]) for block in blocks(_dataset(shards, "captions"))]
        return shards.assemble(captions, blocks(_dataset(shards, "images")) if shards.files("images") else [])


def _decode(block: pa.Table, side: int) -> pa.Table:
    pixels, faults = [], []
    for path, content in zip(block["path"].to_pylist(), block["content"].to_pylist(), strict=True):
        try:
            pixels.append(decode_part(content, side))
            faults.append("")
        except ValueError as error:
            pixels.append(b"")
            faults.append(f"{path}: corrupt image ({error}). Replace it, or remove its object")
    return pa.table({"row": block["row"], "pixels": pixels, "fault": faults})


def stream_pixels(shards: Shards, pixels: Pixels) -> None:
    """Decode the part images on all the CPUs, and write them as they come. Only a few blocks are ever in memory."""

    def images() -> Iterator[tuple[int, bytes]]:
        dataset = _dataset(shards, "parts")
        dataset.context.execution_options.resource_limits = ray.data.ExecutionResources.for_limits(
            object_store_memory=_BYTES_IN_FLIGHT
        )
        decoded = dataset.map_batches(
            _decode, fn_args=[pixels.side], batch_format="pyarrow", batch_size=_IMAGES_AT_ONCE
        )
        for block in blocks(decoded):
            for row, content, fault in zip(*(block[name] for name in ("row", "pixels", "fault")), strict=True):
                if fault.as_py():
                    raise InputError(fault.as_py())
                yield row.as_py(), content.as_py()

    with warnings.catch_warnings(action="ignore"):
        pixels.write(images())
