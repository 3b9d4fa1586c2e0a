"""Fetch MSCOCO's official zip files."""

import http.client
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.storage.own_files import OwnFiles
from data_pipelines.storage.remote import has_password

# The bucket behind images.cocodataset.org, which itself has no valid certificate.
OFFICIAL = "https://s3.amazonaws.com/images.cocodataset.org"
_ATTEMPTS = 5
_TIMEOUT = 60
_CHUNK = 1 << 20

OnProgress = Callable[[int, int], object]
"""A callback that takes the number of bytes downloaded so far, and the total size."""


def coco_urls(year: str, base: str = OFFICIAL) -> list[str]:
    if not base.startswith(("http://", "https://")):
        raise InputError(f"--mirror {base}: expected an http:// or https:// address")
    if has_password(base):
        raise InputError("--mirror: an address with a password is not supported. Download the zip files into SOURCE")
    names = (f"annotations/annotations_trainval{year}.zip", f"zips/val{year}.zip", f"zips/train{year}.zip")
    return [f"{base.rstrip('/')}/{name}" for name in names]


def _fetch_rest(url: str, partial: Path, on_progress: OnProgress) -> None:
    downloaded = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={downloaded}-"} if downloaded else {})
    try:
        response = urllib.request.urlopen(request, timeout=_TIMEOUT)
    except urllib.error.HTTPError as error:
        if downloaded and error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # the file is complete
            return
        raise
    downloaded = downloaded if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0
    with response, partial.open("ab" if downloaded else "wb") as file:
        size = downloaded + int(response.headers.get("Content-Length") or 0)
        while chunk := response.read1(_CHUNK):
            downloaded += file.write(chunk)
            on_progress(downloaded, max(size, downloaded))
    if downloaded < size:
        raise ConnectionError(f"the connection closed after {downloaded:,} of {size:,} bytes")


def _is_valid_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError):
        return False


def download(url: str, folder: Path, on_progress: OnProgress) -> Path:
    """Download a zip file, resuming a partial one. It gets its final name only once every checksum holds."""
    path = folder / url.rpartition("/")[2]
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.treesweep-partial")
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            _fetch_rest(url, partial, on_progress)
            break
        except (OSError, http.client.HTTPException) as error:
            if not attempts_left or (isinstance(error, urllib.error.HTTPError) and error.code < 500):
                raise InputError(f"{url}: {error}. The same command goes on from there") from None
    if not _is_valid_zip(partial):
        partial.unlink()
        raise InputError(f"{url}: what came is not a sound zip file, and has been deleted. Run the command again")
    OwnFiles(folder).make_way(path.name)  # the user may have put a file of that name there meanwhile
    return partial.rename(path)
