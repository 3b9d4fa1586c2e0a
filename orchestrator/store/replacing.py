"""Replace a sweep's result files all together or not at all, and leave the user's own files among them alone.

The new files are first written to a hidden folder, where a full disk does no harm. A list of them then commits the
change, and they are moved into place. If that is cut short, the next command to read the results completes it.
Whether the user has changed a file is asked only at the move, since they may edit it in between.
"""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import MAX_TEXT_BYTES, files_in, move, read_bytes, write_atomically
from data_pipelines.storage.own_files import OwnFiles
from data_pipelines.storage.remote import Location
from orchestrator.console import warn

_STAGED = ".staged"
_COMMIT = "commit.json"


def _clear(staged: Location) -> None:
    if isinstance(staged, Path):
        shutil.rmtree(staged, ignore_errors=True)
    for name in files_in(staged):
        (staged / name).unlink(missing_ok=True)


def _check_room(folder: Path, name: str) -> None:
    if (folder / name).is_dir() or any((folder / parent).is_file() for parent in Path(name).parents):
        raise InputError(f"{folder / name}: something of yours is in the way of this result file. Move it")


def replace_together(own: OwnFiles, files: Mapping[str, bytes], stale: Collection[str]) -> None:
    """Write `files`, in their order, and remove the `stale` ones. The caller must hold the sweep's claim."""
    folder = own.folder
    finish_replacing(folder)
    try:
        for number, (name, content) in enumerate(files.items()):
            if isinstance(folder, Path):
                _check_room(folder, name)
            write_atomically(folder / _STAGED / str(number), content)
        change = {"files": list(files), "stale": sorted(stale), "earlier": own.checksums}
        write_atomically(folder / _STAGED / _COMMIT, sealed(change))
    except BaseException:
        with suppress(OSError):
            _clear(folder / _STAGED)
        raise
    finish_replacing(folder)
    _clear(folder / _STAGED)


def _move_into_place(own: OwnFiles, staged: Location, name: str) -> None:
    try:
        content = read_bytes(staged, limit=MAX_TEXT_BYTES)
    except InputError:  # it has been moved already
        return
    own.make_way(name, content)
    with suppress(FileNotFoundError, InputError):  # another command has just moved it
        move(staged, own.folder / name)


def _remove_stale(own: OwnFiles, name: str) -> None:
    if name in own.checksums:
        own.remove([name])
    else:  # it may have been edited, and under its own name it would pass for a result of this run
        own.make_way(name)
    parent = (own.folder / name).parent
    if isinstance(parent, Path) and parent != own.folder:
        with suppress(OSError):
            parent.rmdir()


def finish_replacing(folder: Location) -> None:
    commit = folder / _STAGED / _COMMIT
    if not commit.is_file():
        return
    try:
        change = read_sealed(commit)
    except InputError:
        if commit.exists():
            raise
        return
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in (*change["files"], *change["stale"])):
        raise InputError(f"{commit}: it names a file outside the sweep's folder. Delete it")
    own = OwnFiles(folder, change.get("earlier"))
    for number, name in enumerate(change["files"]):
        _move_into_place(own, folder / _STAGED / str(number), name)
    for name in change["stale"]:
        _remove_stale(own, name)
    commit.unlink(missing_ok=True)
    for kept in own.kept:
        warn(str(kept))
