"""Copies on this machine of remote files and folders, for readers that need a real file."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from data_pipelines.errors import InputError
from data_pipelines.storage.files import digest, facts_of, files_in, replacing
from data_pipelines.storage.remote import FileFacts, Location, RemotePath

_DOWNLOAD_THREADS = 8


def cache_folder(purpose: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "treesweep" / purpose


def cache_place(remote: RemotePath, purpose: str) -> Path:
    # Two servers may each have a bucket of one name.
    server = digest(remote.scheme, remote.options, os.environ.get("AWS_ENDPOINT_URL", ""))
    return cache_folder(purpose) / server / remote.host / remote.key.relative_to("/")


def _refresh(remote: RemotePath, facts: FileFacts, copy: Path) -> None:
    local_facts = facts_of(copy)
    if local_facts is None or (local_facts.size, int(local_facts.modified)) != (
        facts.size,
        int(facts.modified),
    ):
        with replacing(copy) as file:
            remote.download(file)
        os.utime(copy, (facts.modified, facts.modified))


def local_copy(location: Location) -> Path:
    """Return a local path for `location`, downloading only changed files, in one process at a time."""
    if isinstance(location, Path):
        return location
    from filelock import FileLock

    copy = cache_place(location, "copies")
    copy.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(copy.with_name(f".{copy.name}.lock")):
        if facts := location.facts():
            _refresh(location, facts, copy)
            return copy
        files = location.files(recursive=True)
        if not files:
            raise InputError(f"{location}: no such file or folder")
        if escaping := [name for name in files if ".." in PurePosixPath(name).parts]:
            raise InputError(f"{location}: {escaping[0]} has .. in its name, which a folder cannot hold")
        for name in files_in(copy, recursive=True).keys() - files.keys():
            (copy / name).unlink()
        threads = ThreadPoolExecutor(_DOWNLOAD_THREADS)
        try:
            list(threads.map(lambda name: _refresh(location / name, files[name], copy / name), files))
        finally:
            threads.shutdown(cancel_futures=True)
    return copy
