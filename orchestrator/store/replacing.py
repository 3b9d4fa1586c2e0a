"""Replace a sweep's result files all together or not at all, and leave the user's own files among them alone.

The new files are first written to a hidden folder, where a full disk does no harm. A list of them then commits the
change, and they are moved into place. If that is cut short, the next command to read the results completes it.
"""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import files_in, move, write_atomically
from data_pipelines.storage.remote import Location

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


def replace_together(folder: Location, files: Mapping[str, bytes], stale: Collection[str]) -> None:
    """Write `files`, in their order, and remove the `stale` ones. The caller must hold the sweep's claim."""
    finish_replacing(folder)
    try:
        for number, (name, content) in enumerate(files.items()):
            if isinstance(folder, Path):
                _check_room(folder, name)
            write_atomically(folder / _STAGED / str(number), content)
        write_atomically(folder / _STAGED / _COMMIT, sealed({"files": list(files), "stale": sorted(stale)}))
    except BaseException:
        with suppress(OSError):
            _clear(folder / _STAGED)
        raise
    finish_replacing(folder)
    _clear(folder / _STAGED)


def finish_replacing(folder: Location) -> None:
    if not (commit := folder / _STAGED / _COMMIT).is_file():
        return
    try:
        change = read_sealed(commit)
    except InputError:
        if commit.exists():
            raise
        return
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in (*change["files"], *change["stale"])):
        raise InputError(f"{commit}: it names a file outside the sweep's folder. Delete it")
    for number, name in enumerate(change["files"]):
        with suppress(FileNotFoundError, InputError):  # it has been moved already
            move(folder / _STAGED / str(number), folder / name)
    for path in (folder / name for name in change["stale"]):
        path.unlink(missing_ok=True)
        if isinstance(path, Path) and path.parent != folder:
            with suppress(OSError):
                path.parent.rmdir()
    commit.unlink(missing_ok=True)
