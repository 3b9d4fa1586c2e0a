"""Choose the reader for a folder."""

from pathlib import Path

from data_pipelines.errors import Damaged, InputError
from data_pipelines.sources.mscoco import read_mscoco
from data_pipelines.sources.partit.prepared import is_prepared, read_prepared
from data_pipelines.sources.partit.reader import is_partit, read_partit
from data_pipelines.sources.prepared import CACHE, is_prepared_captions, read_captions
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import find_file
from data_pipelines.storage.own_files import LEDGER


def read_source(folder: Path) -> Source:
    try:
        if is_prepared(folder):
            return read_prepared(folder)
        if is_prepared_captions(folder):
            return read_captions(folder)
    except Damaged as error:  # it is no store, so `verify` is not the remedy
        raise InputError(f"{error.path}: damaged ({error.cause}). Run `treesweep prepare` again") from None
    if ((folder / CACHE).is_dir() or (folder / LEDGER).exists()) and not find_file(folder, "train_caps.txt"):
        raise InputError(
            f"data={folder}: its preparation did not finish. The same `treesweep prepare` command resumes it"
        )
    return read_partit(folder) if is_partit(folder) else read_mscoco(folder)
