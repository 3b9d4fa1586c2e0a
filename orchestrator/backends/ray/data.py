"""Stream a corpus through Ray Data before Tune starts, into memory or into files that trials read by the batch."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
import ray

from data_pipelines.corpus import Split
from data_pipelines.errors import InputError, StorageError
from data_pipelines.features.images import decode_part
from data_pipelines.sources.shards import Shards, feature_rows
from data_pipelines.storage.arrays import gathered
from data_pipelines.storage.files import facts_of
from data_pipelines.storage.pixels import Pixels
from data_pipelines.storage.remote import Location
from orchestrator.scheduling.machine import usable_cpus

_IMAGES_AT_ONCE = 128
_BYTES_IN_FLIGHT = 64 << 20
# Ray Data's processes take longer to start than the driver takes to read so much.
_BYTES_TO_READ_DIRECTLY = 64 << 20
_Work = Callable[[pa.Table], Iterator[pa.Table]]


def quieten() -> None:
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().print_on_execution_start = False


def blocks(dataset: Any) -> Iterator[pa.Table]:
    return map(pa.table, dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def _read_shards(numbers: pa.Table, shards: Shards, files: Sequence[Location], work: _Work) -> Iterator[pa.Table]:
    # An error is a result, since Ray would bury it in a trace of its own.
    try:
        for number in numbers["shard"].to_pylist():
            yield from work(shards.table(files[number]))
    except (InputError, StorageError) as error:
        yield pa.table({"fault": [str(error)], "of_storage": [isinstance(error, StorageError)]})


def _map_shards(shards: Shards, files: Sequence[Location], work: _Work) -> Iterator[pa.Table]:
    """Apply `work` to each shard, and yield the results in any order.

    The tasks run beside the driver, where their blocks are bound, and ask for no CPU: a head may offer none, and
    another sweep's trials may hold them all. Ray's own Parquet reader would wait for one for ever.
    """
    if not files:
        return
    quieten()
    here = ray.get_runtime_context().get_node_id()
    cpus = next(node["Resources"].get("CPU") for node in ray.nodes() if node["NodeID"] == here) or usable_cpus()
    with warnings.catch_warnings(action="ignore"):  # advice on tuning, meant for large pipelines
        dataset = ray.data.from_items([{"shard": n} for n in range(len(files))], override_num_blocks=len(files))
        limits = ray.data.ExecutionResources.for_limits(object_store_memory=_BYTES_IN_FLIGHT)
        dataset.context.execution_options.resource_limits = limits
        results = dataset.map_batches(
            partial(_read_shards, shards=shards, files=files, work=work),
            batch_format="pyarrow",
            batch_size=None,
            compute=ray.data.TaskPoolStrategy(size=max(1, int(cpus))),
            num_cpus=0,
            label_selector={"ray.io/node-id": here},
        )
        for block in blocks(results):
            if "fault" in block.column_names:
                fault = block.filter(block["fault"].is_valid()).to_pylist()[0]
                raise (StorageError if fault["of_storage"] else InputError)(fault["fault"])
            yield block


def _without_text(table: pa.Table) -> Iterator[pa.Table]:
    yield table.select([name for name in table.column_names if name != "text"])


def _read(shards: Shards, files: Sequence[Location]) -> Iterator[pa.Table]:
    if sum(facts.size for facts in map(facts_of, files) if facts) > _BYTES_TO_READ_DIRECTLY:
        return _map_shards(shards, files, _without_text)
    return (block for path in files for block in _without_text(shards.table(path)))


def read_splits(shards: Shards, *, streamed: bool = False) -> dict[str, Split]:
    """Read the splits. If they are `streamed`, their features go to files in the store, once, and not to memory."""
    features: dict[str, Any] = {}
    for split, shape in shards.feature_shapes().items():
        if not streamed:
            features[split] = gathered(shape, feature_rows(_read(shards, shards.feature_files(split))))
        elif not features.setdefault(split, shards.streamed_features(split)).is_whole():
            features[split].write(feature_rows(_read(shards, shards.feature_files(split))))
    splits = shards.splits(_read(shards, shards.files("captions")), features)
    pa.default_memory_pool().release_unused()
    return splits


def _decode(table: pa.Table, side: int) -> Iterator[pa.Table]:
    for block in table.to_batches(_IMAGES_AT_ONCE):
        pixels = []
        for path, content in zip(block["path"].to_pylist(), block["content"].to_pylist(), strict=True):
            try:
                pixels.append(decode_part(content, side))
            except ValueError as error:
                raise InputError(f"{path}: corrupt image ({error}). Replace it, or remove its object") from None
        yield pa.table({"row": block["row"], "pixels": pixels})


def stream_pixels(shards: Shards, pixels: Pixels) -> None:
    """Decode the part images in parallel, and write them as they come. Only a few blocks are ever in memory."""
    decoded = _map_shards(shards, shards.files("parts"), partial(_decode, side=pixels.side))
    pixels.write((image["row"], image["pixels"]) for block in decoded for image in block.to_pylist())


def dismiss_helpers() -> None:
    """Kill Ray Data's two actors on our local Ray. They idle at 240 MB and 2% of a core, and restart on demand."""
    for actor in ray.util.list_named_actors(all_namespaces=True):
        with suppress(ValueError):  # it has just ended
            ray.kill(ray.get_actor(actor["name"], actor["namespace"]))
