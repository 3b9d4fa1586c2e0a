"""Read a corpus with Ray Data, once, before Tune takes the CPUs. Read any later, it would wait for ever."""

import logging
import warnings
from collections.abc import Iterator

import pyarrow as pa
import ray.data
from pyarrow.fs import LocalFileSystem, SubTreeFileSystem

from data_pipelines.corpus import Split
from data_pipelines.shards import Shards


def read_splits(shards: Shards) -> dict[str, Split]:
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().print_on_execution_start = False
    # Given whole paths, Ray would read a `?` or `#` in them as in a URI, and a folder named `lr=0.1` as a column.
    folder = SubTreeFileSystem(str(shards.folder), LocalFileSystem())

    def blocks(kind: str, without: list[str]) -> Iterator[pa.Table]:
        files = [path.name for path in shards.files(kind)]
        dataset = ray.data.read_parquet(files, filesystem=folder, override_num_blocks=len(files))
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            yield pa.table(block).drop_columns(without)

    with warnings.catch_warnings(action="ignore"):  # advice on tuning, meant for large pipelines
        return shards.assemble(blocks("captions", ["text"]), blocks("images", []))
