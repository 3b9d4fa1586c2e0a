"""Check every file of a store, and set the damaged ones aside so that the next sweep makes them again."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from data_pipelines.errors import Damaged, InputError
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.storage.arrays import read_stored_matrix
from data_pipelines.storage.checksums import cause_of, check_generated, check_seal, checksum_file, read_sealed
from data_pipelines.storage.files import move, names_in
from data_pipelines.storage.own_files import free_name
from data_pipelines.storage.remote import Location, RemotePath
from orchestrator.backends.mlflow.location import is_whole_database
from orchestrator.parsers.exporting import FILES, read_exported
from orchestrator.store.hashed_files import checked_trees, read_gold, read_used_vectors
from orchestrator.store.layout import Store, TrialFolder
from orchestrator.store.series_record import SERIES, is_series, read_series
from orchestrator.store.sweep_record import RECORD, SNAPSHOT, check_result_file, has_results, read_record
from orchestrator.store.tensor_files import check_tensors

_EPOCH = re.compile(r"epoch-(\d+)\.safetensors")
_HASHED = re.compile(r"(used-)?[0-9a-f]{16}(\.json|\.txt|\.npy)?")


@dataclass(frozen=True)
class Fault:
    path: Location
    cause: str
    also: tuple[Location, ...] = ()
    """Sound files that must go too, or the sweep would not know to make this one again."""


def _visible(folder: Location) -> list[Location]:
    return [folder / name for name in sorted(names_in(folder)) if not name.startswith(".")]


def _hashed(folder: Location) -> list[Location]:
    """List what treesweep has named by a hash. Whatever else lies in the folder is the user's."""
    return [path for path in _visible(folder) if _HASHED.fullmatch(path.name)]


@dataclass
class Inspection:
    store: Store
    faults: list[Fault] = field(default_factory=list)
    files: int = 0
    unchecked: int = 0
    """The files of weights and trees that have no checksum."""

    def _check(self, path: Location, check: Callable[[], object], *also: Location) -> bool:
        self.files += 1
        try:
            check()
        except InputError as error:
            self._add(path, error.cause if isinstance(error, Damaged) else cause_of(error, path), *also)
            return False
        return True

    def _add(self, path: Location, cause: str, *also: Location) -> None:
        if all(fault.path != path for fault in self.faults):
            self.faults.append(Fault(path, cause, also))

    def _tensors(self, path: Location) -> None:
        self.unchecked += not check_tensors(path)

    def _trial(self, folder: TrialFolder) -> None:
        names = names_in(folder.path)
        last = max((int(found[1]) for name in names if (found := _EPOCH.fullmatch(name))), default=-1)
        # The start of a trial is written only when it is trained from the start.
        restart = folder.epoch_file(1), folder.state_file
        if last >= 0 or "trial.json" in names:
            self._check(folder.path / "trial.json", folder.description, *restart)
        for path in map(folder.epoch_file, range(last + 1)):
            self._check(path, partial(self._tensors, path), *(restart if path == folder.epoch_file(0) else ()))
        for path in (
            folder.path / name for name in sorted(names) if re.fullmatch(r"(parser-\d+|state)\.safetensors", name)
        ):
            self._check(path, partial(self._tensors, path))

    def _data(self, shards: Shards) -> None:
        if self._check(shards.folder / MANIFEST, lambda: shards.manifest):
            are_whole = [self._check(shards.folder / name, partial(shards.read, name)) for name in shards.names()]
            if all(are_whole):  # shards with no checksum may hold other features than those of the fingerprint
                self._check(shards.folder / MANIFEST, shards.corpus, *self._derived(shards))
                self.files -= 1
        for path in self._derived(shards):
            self._check(path, partial(check_seal, path))

    def _derived(self, shards: Shards) -> Iterator[Location]:
        return (path for path in _visible(shards.folder) if path.name.endswith(".bin"))

    def _sweep(self, folder: Location) -> None:
        if not self._check(folder / RECORD, partial(read_record, folder)):
            return
        record = read_record(folder)
        if record.checksums or (folder / SNAPSHOT).exists():
            self._check(folder / SNAPSHOT, partial(read_sealed, folder / SNAPSHOT))
        for name in dict.fromkeys([*record.files, *record.checksums]):
            self._check(folder / name, partial(check_result_file, folder, record, name))
        needed = [self.store.gold / f"{fingerprint}.json" for fingerprint in record.gold.values()]
        needed.append(self.store.data(record.data.fingerprint) / MANIFEST)
        for selected in (selected for seeds in record.selected.values() for selected in seeds.values()):
            trial = self.store.trial(selected.trial)
            needed += [trial.parser_file(selected.epoch), trial.epoch_file(selected.epoch)]
        for path in (path for path in needed if not path.exists()):
            self._add(path, f"{folder.name} needs it, and there is no such file")

    def _series(self, folder: Location) -> None:
        if self._check(folder / SERIES, partial(read_series, folder)):
            record = read_series(folder)
            for name in record.files:
                self._check(folder / name, partial(check_result_file, folder, record, name))

    def _mlflow(self) -> None:
        database = self.store.mlflow_database
        if database.exists():
            self.files += 1
            if not is_whole_database(database):
                self._add(database, "SQLite cannot read it")
        spec, vocabulary, weights = FILES
        for folder in (path.parent for path in self.store.mlflow_artifacts.rglob(weights)):
            self._check(folder / spec, partial(read_exported, folder), folder / vocabulary)
            self._check(folder / weights, partial(self._tensors, folder / weights))

    def run(self) -> None:
        store = self.store
        self._check(store.marker, partial(read_sealed, store.marker))
        for path in _hashed(store.trials):
            self._trial(TrialFolder(path))
        for path in _hashed(store.root / "data"):
            self._data(Shards(path))
        readers: dict[Location, Callable[[Location], object]] = {
            store.gold: read_gold,
            store.imported: checked_trees,
            store.text_features: read_stored_matrix,
            store.word_vectors: lambda path: (read_used_vectors if "used-" in path.name else read_stored_matrix)(path),
        }
        for folder, read in readers.items():
            for path in _hashed(folder):
                self._check(path, partial(read, path))
        for path in _visible(store.rosters):
            if path.name.endswith(".json"):
                self._check(path, partial(read_sealed, path))
        for generated in store.generated.glob("[!.]*"):
            self._check(generated, partial(check_generated, generated))
        for folder in filter(has_results, _visible(store.sweeps)):
            self._sweep(folder)
        for folder in filter(is_series, _visible(store.sweeps)):
            self._series(folder)
        self._mlflow()

    def set_aside(self) -> Location:
        """Move the faulty files to a new folder, which keeps their paths. Nothing is deleted."""
        store = self.store
        aside = free_name(store.root / "damaged" / time.strftime("%Y-%m-%d-%H%M%S"))
        for path in (path for fault in self.faults for path in (fault.path, *fault.also) if path.exists()):
            if isinstance(path, Path):  # a bucket's MLflow is on this machine
                move(path, store.on_disk / "damaged" / aside.name / path.relative_to(store.on_disk))
            elif isinstance(store.root, RemotePath):
                move(path, aside / str(path.key.relative_to(store.root.key)))
            checksum_file(path).unlink(missing_ok=True)
        store.create()
        return aside
