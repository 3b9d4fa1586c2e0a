"""Write the one file that a command makes among the user's own."""

from contextlib import suppress
from pathlib import Path

from data_pipelines.storage.files import digest
from data_pipelines.storage.local_copies import cache_folder
from data_pipelines.storage.own_files import OwnFiles, free_name
from orchestrator.console import warn


def write_output(file: Path, content: bytes, *, is_named: bool = True) -> Path:
    """Write the file, and return its path. A default name gives way to a file of the user's."""
    # The ledger lies in the cache, so that the user's folder gets no hidden file.
    own = OwnFiles.load(file.parent, ledger=cache_folder("written") / f"{digest(str(file.parent.resolve()))}.json")
    name = file.name if is_named or own.is_own(file.name) else free_name(file, content=content).name
    own.write(name, content)
    with suppress(OSError):  # the next run then keeps a spare copy
        own.save()
    for kept in own.kept:
        warn(str(kept))
    return file.with_name(name)
