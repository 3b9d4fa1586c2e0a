"""Choose the reader for a folder."""

from pathlib import Path

from data_pipelines.mscoco import read_mscoco
from data_pipelines.partit.prepared import is_prepared, read_prepared
from data_pipelines.partit.reader import is_partit, read_partit
from data_pipelines.source import Source


def read_source(folder: Path) -> Source:
    if is_prepared(folder):
        return read_prepared(folder)
    return read_partit(folder) if is_partit(folder) else read_mscoco(folder)
