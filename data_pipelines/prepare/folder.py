"""The folder that a preparation writes, which may hold an earlier set, and files of the user's."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from data_pipelines.corpus import HELD_OUT
from data_pipelines.errors import Damaged, InputError
from data_pipelines.prepare.collection import SourceFile
from data_pipelines.prepare.pipeline import Prepared
from data_pipelines.sources.partit.prepared import is_prepared, write_prepared
from data_pipelines.sources.prepared import CACHE, FORMAT, read_gold
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.sources.source import Source
from data_pipelines.storage.checksums import read_sealed
from data_pipelines.storage.files import names_in
from data_pipelines.storage.own_files import LEDGER, OwnFiles, holds

_JOB_RESULT = re.compile(r"(tokens|features|trees)-[0-9a-f]{16}")


def _manifest(folder: Path) -> dict[str, Any]:
    """Return the manifest of the set in the folder; empty if there is none, or if it is another program's."""
    with suppress(Damaged):
        manifest = read_sealed(folder / MANIFEST)
        if {"fingerprint", "captions", "files"} <= manifest.keys():
            return manifest
    return {}


def _contents(sources: Sequence[dict[str, str]]) -> list[tuple[str, str]]:
    return [(source["role"], source["sha256"]) for source in sources]


class PreparedFolder:
    def __init__(self, path: Path, *, of_objects: bool, may_replace: bool) -> None:
        """Refuse a folder unless it is new or empty, or holds a preparation of the same kind, whole or not."""
        self.path = path
        self.notes: list[str] = []
        """What the user must be told about files of theirs."""
        self._may_replace = may_replace
        self._earlier = _manifest(path) if path.is_dir() else {}
        self._own = OwnFiles.load(path) if path.is_dir() else OwnFiles(path)
        self._has_same_sources = False
        if path.exists() and not self._is_of_kind(of_objects=of_objects):
            raise InputError(f"{path}: it exists, and is not a prepared set of this kind. Name a new folder")

    def _is_of_kind(self, *, of_objects: bool) -> bool:
        if not self.path.is_dir():
            return False
        if self._earlier:
            return is_prepared(self.path) if of_objects else "prepared" in self._earlier
        names = names_in(self.path)
        has_only_jobs = names <= {CACHE} and all(map(_JOB_RESULT.fullmatch, names_in(self.path / CACHE)))
        return has_only_jobs or (LEDGER in names and not names & {"sweep.json", "store.json", "parser.json"})

    def _refuse_to_replace(self, cause: str) -> None:
        if not self._may_replace:
            raise InputError(
                f"{self.path}: it holds a set {cause}, and sweeps may depend on it. Name a new folder, or add --replace"
            )

    def begin(self, sources: Sequence[SourceFile]) -> None:
        """Before the slow work, refuse to replace a set from other sources, and mark the folder as in preparation."""
        recorded = self._earlier.get("prepared", {}).get("sources")
        self._has_same_sources = _contents(recorded or []) == _contents([source._asdict() for source in sources])
        if recorded and not self._has_same_sources:
            self._refuse_to_replace(f"from other sources, or from another version of them ({recorded[0]['file']})")
        if not self._earlier:
            self._own.save()

    @contextmanager
    def _rewriting(self, fingerprint: str) -> Iterator[None]:
        """Take the earlier set away, its manifest first, so that a half-written set is never read."""
        if self._earlier and self._earlier["fingerprint"] != fingerprint:
            if not self._has_same_sources:
                self._refuse_to_replace("of other data")
            self.notes.append(f"{self.path} now holds other data than before, so a sweep on it will train anew")
        own = self._own
        shards = self._earlier.get("checksums", {})
        if self._earlier and MANIFEST not in own.checksums:  # with no ledger, the manifest vouches for its files
            own.checksums |= shards
            own.add([MANIFEST])
        try:
            own.make_way(MANIFEST)
            own.remove([MANIFEST, *(name for name in own.checksums if name.endswith(".parquet"))])
            yield
        finally:
            own.checksums = dict(sorted(own.checksums.items()))
            own.save()
            self.notes += map(str, own.kept)

    def _fits(self, name: str, captions: Sequence[str]) -> bool:
        try:
            read_gold(self.path / name, captions, name)
        except InputError:
            return False
        return True

    def _write_gold(self, split: str, prepared: Prepared) -> bool:
        """Write a split's gold trees and return True, unless it has none, or the user has trees of its sentences."""
        name = f"{split}_trees.txt"
        content = "".join(f"{line}\n" for line in prepared.trees.get(split, ())).encode()
        is_users = self._own.users_files([name]) and not holds(self.path / name, content)
        if is_users and self._fits(name, prepared.corpus.captions[split]):
            remedy = " Delete it to have it written again." if content else ""
            self.notes.append(f"{self.path / name} may have your changes, so it stays as the gold.{remedy}")
            return False
        if content:
            self._own.write(name, content)
        else:
            self._own.make_way(name)
            self._own.remove([name])
        return bool(content)

    def write_captions(self, prepared: Prepared) -> None:
        with self._rewriting(prepared.corpus.fingerprint):
            with_gold = [split for split in HELD_OUT if self._write_gold(split, prepared)]
            self._own.write("photographs.json", json.dumps(prepared.images))
            self._own.write("problems.txt", "".join(f"{message}\n" for message, _ in prepared.problems))
            record = {"format": FORMAT, **prepared.made_with, "splits_with_gold": with_gold}
            Shards(self.path).write(prepared.corpus, prepared=record, own=self._own)

    def write_objects(self, source: Source) -> None:
        with self._rewriting(source.corpus.fingerprint):
            self._own.save()
            write_prepared(source, self.path, self._own)
