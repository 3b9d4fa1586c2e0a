"""A path in a bucket, or on any other file system of pyarrow's. It offers the part of `Path` that a store needs."""

import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple, Self, TypeVar
from urllib.parse import unquote

from data_pipelines.errors import InputError, StorageError, one_line, redacted

PATIENCE_SECONDS = 300.0
_MAX_BACKOFF_SECONDS = 5.0
_CHUNK_BYTES = 16 << 20
_URI = re.compile(r"(?P<scheme>[a-zA-Z][\w+.-]*)://(?P<host>[^/?]*)(?P<key>[^?]*)\??(?P<options>.*)", re.DOTALL)
# Waiting mends none of these. S3 answers HEAD with a bare 400 for an expired token, and 301 for another region.
_REFUSAL = re.compile(
    r"ACCESS_DENIED|NO_SUCH_BUCKET|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT|PERMISSION_DENIED|UNAUTHENTICATED|Quota"
    r"|EXPIRED|Expired|HTTP status (301|400|401|403)|Permanent error"
)
_ON_REFUSAL = "Check that your credentials have not expired, and that they allow this path"
# With allow_delayed_open, writing a small object takes one request and not three. GCS would retry for 15 minutes.
_DEFAULT_OPTIONS = {"s3": "allow_delayed_open=true", "gs": "retry_limit_seconds=5", "gcs": "retry_limit_seconds=5"}
# On these file systems an upload is atomic. On others a file is written under a temporary name, then moved.
_OBJECT_STORES = ("s3", "gcs")
_Result = TypeVar("_Result")


class Refusal(StorageError):
    """A bucket answered, and said no."""


class FileFacts(NamedTuple):
    size: int
    modified: float
    """The modification time in seconds, by the clock of the file system."""


@cache
def _connect(root: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    filesystem, base = FileSystem.from_uri(root)
    return filesystem, base.rstrip("/")


@dataclass(frozen=True, order=True)
class RemotePath:
    """A path on a remote file system. It holds no connection and no credentials, so each node uses its own."""

    scheme: str
    host: str
    key: PurePosixPath
    options: str = ""
    """The URI's query, which follows the `?`, such as `endpoint_override=...`."""

    def __str__(self) -> str:
        return self.without_options + (f"?{self.options}" if self.options else "")

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=self.key / name)

    @property
    def without_options(self) -> str:
        return f"{self.scheme}://{self.host}{self.key}".rstrip("/")

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def parent(self) -> Self:
        return replace(self, key=self.key.parent)

    def with_name(self, name: str) -> Self:
        return self.parent / name

    def resolve(self) -> Self:
        return self

    def open_filesystem(self) -> tuple[Any, str]:
        """Return pyarrow's file system, and this path on it."""
        default = _DEFAULT_OPTIONS.get(self.scheme, "")
        options = [self.options, "" if f"{default.partition('=')[0]}=" in self.options else default]
        filesystem, base = _connect(f"{self.scheme}://{self.host}/?{'&'.join(filter(None, options))}".rstrip("?"))
        return filesystem, f"{base}{self.key}".rstrip("/") or "/"

    def check(self) -> None:
        """Fail at once if the address is wrong. Every later request waits for a server that is down."""
        from pyarrow import ArrowException
        from pyarrow.fs import FileType

        def is_missing() -> bool:
            try:
                filesystem, root = replace(self, key=PurePosixPath("/")).open_filesystem()
                return bool(filesystem.get_file_info(root).type == FileType.NotFound)
            except OSError as error:
                if not _REFUSAL.search(str(error)):
                    raise
            self._info()  # a user may be allowed one prefix, and not the bucket's root
            return False

        try:
            missing = is_missing()
        except Refusal as error:
            raise InputError(str(error)) from None
        except (OSError, ArrowException) as error:
            cause = one_line(error)
            raise InputError(f"{self}: cannot be reached ({cause}). Check the address and your credentials") from None
        if missing:
            raise InputError(f"{self}: there is no bucket named {self.host!r}. Create it first")

    def _with_retries(self, action: Callable[[Any, str], _Result]) -> _Result:
        deadline = time.monotonic() + PATIENCE_SECONDS
        pause = 0.1
        is_renewed = False
        while True:
            try:
                return action(*self.open_filesystem())
            except FileNotFoundError:
                raise FileNotFoundError(2, "No such file", str(self)) from None
            except OSError as error:
                cause = one_line(str(error).partition(" error_info=")[0])
                if _REFUSAL.search(str(error)):
                    if is_renewed or "ACCESS_DENIED" in cause:
                        raise Refusal(f"{self}: refused ({cause}). {_ON_REFUSAL}") from None
                    is_renewed = True
                    _connect.cache_clear()  # a new connection reads the credentials again
                elif error.errno and "google::cloud" not in cause:  # it comes from this machine's disk
                    raise
                elif time.monotonic() > deadline:
                    raise StorageError(f"{self}: {cause}") from None
            time.sleep(pause)
            pause = min(2 * pause, _MAX_BACKOFF_SECONDS)

    def _info(self) -> Any:
        from pyarrow.fs import FileInfo, FileType

        try:
            return self._with_retries(lambda filesystem, path: filesystem.get_file_info(path))
        except Refusal:
            # To a user who may list only a prefix, S3 refuses to say that a key is absent. A listing does say it.
            with suppress(Refusal):
                return dict(self.parent._entries(recursive=False)).get(self.name) or FileInfo("", FileType.NotFound)
            is_folder = any(self._entries(recursive=False))
            return FileInfo("", FileType.Directory if is_folder else FileType.NotFound)

    def _on_file(self, action: Callable[[Any, str], None]) -> None:
        try:
            self._with_retries(action)
        except Refusal:
            if self.exists():
                raise
            raise FileNotFoundError(2, "No such file", str(self)) from None

    def exists(self) -> bool:
        return bool(self._info().type.name != "NotFound")

    def is_file(self) -> bool:
        return bool(self._info().is_file)

    def is_dir(self) -> bool:
        return bool(self._info().type.name == "Directory")

    def facts(self) -> FileFacts | None:
        info = self._info()
        return FileFacts(info.size, info.mtime_ns / 1e9) if info.is_file else None

    def _entries(self, *, recursive: bool) -> Iterator[tuple[str, Any]]:
        from pyarrow.fs import FileSelector

        def entries(filesystem: Any, path: str) -> list[tuple[str, Any]]:
            infos = filesystem.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
            return [(info.path.removeprefix(path).lstrip("/"), info) for info in infos]

        return iter(self._with_retries(entries))

    def iterdir(self) -> Iterator[Self]:
        return (self / name for name, _ in self._entries(recursive=False))

    def files(self, *, recursive: bool) -> dict[str, FileFacts]:
        entries = self._entries(recursive=recursive)
        return {name: FileFacts(info.size, info.mtime_ns / 1e9) for name, info in entries if info.is_file}

    def download(self, target: BinaryIO) -> None:
        def copy(filesystem: Any, path: str) -> None:
            target.seek(0)
            target.truncate()
            with filesystem.open_input_stream(path, compression=None) as source:
                shutil.copyfileobj(source, target, _CHUNK_BYTES)

        self._on_file(copy)

    def _commit(self, filesystem: Any, draft: str, path: str) -> None:
        try:
            filesystem.move(draft, path)
        except NotImplementedError:
            filesystem.delete_file(draft)
            raise InputError(
                f"{self}: this file system cannot move a file, so a reader could see half of one. "
                "On Azure, use an account that has a hierarchical namespace"
            ) from None

    def upload(self, source: BinaryIO) -> None:
        """Upload `source` atomically: readers see the old file or the whole new one."""

        def copy(filesystem: Any, path: str) -> None:
            folder, _, name = path.rpartition("/")
            direct = filesystem.type_name in _OBJECT_STORES
            draft = path if direct else f"{folder}/.{name}.{uuid.uuid4().hex}.partial"
            if not direct:
                filesystem.create_dir(folder)
            source.seek(0)
            with filesystem.open_output_stream(draft, compression=None) as target:
                shutil.copyfileobj(source, target, _CHUNK_BYTES)
            if not direct:
                self._commit(filesystem, draft, path)

        # pyarrow commits a stream even if an exception closes it. On a thread, Ctrl-C cannot cut the copy short.
        with ThreadPoolExecutor(1) as thread:
            self._with_retries(lambda filesystem, path: thread.submit(copy, filesystem, path).result())

    def unlink(self, missing_ok: bool = False) -> None:
        try:
            self._on_file(lambda filesystem, path: filesystem.delete_file(path))
        except FileNotFoundError:
            if not missing_ok:
                raise


Location = Path | RemotePath


def locate(given: str | Location) -> Location:
    """Parse a path or a URI as a user wrote it, without contacting any server. Raises `ValueError`."""
    if not isinstance(given, str):
        return given
    if not given.strip():
        raise ValueError("the path is empty")
    uri = _URI.fullmatch(given)
    if not uri:
        try:
            return Path(given).expanduser()
        except RuntimeError:
            raise ValueError("there is no such home folder") from None
    scheme = uri["scheme"].lower()
    key = PurePosixPath("/", uri["key"].lstrip("/"))
    if scheme == "file":
        if uri["host"] not in ("", "localhost"):
            raise ValueError("a file URI has three slashes, as in file:///data")
        return Path(unquote(str(key)))
    if has_password(given):
        raise ValueError("a key in a URI would be printed and stored. Put it in the environment, as AWS_ACCESS_KEY_ID")
    if scheme in ("http", "https") or not uri["host"] or ".." in key.parts:
        raise ValueError("expected a folder, or a URI such as s3://BUCKET/FOLDER")
    return RemotePath(scheme, uri["host"], key, uri["options"])


def has_password(text: str) -> bool:
    return redacted(text) != text
