"""The store: the source of truth for a sweep. `docs/reference/store.md` gives its layout."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.errors import Damaged, InputError
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import (
    MAX_TEXT_BYTES,
    names_in,
    read_bytes,
    write_atomically,
)
from data_pipelines.storage.local_copies import cache_place
from data_pipelines.storage.remote import Location, RemotePath
from orchestrator.store.tensor_files import read_tensors, under, write_arrays, write_tensors

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1
_MOST_LOG_BYTES = 1 << 20
DEV_LIKELIHOOD = "dev_log_likelihood"
"""The name of a metric that only some models have, in nats per word."""


def trees_key(split: str, output: str) -> str:
    return split if output == "language" else f"{split}-{output}"


def array_key(split: str, name: str) -> str:
    return f"{split}-arrays.{name}"


class Checkpoint(NamedTuple):
    epoch: int
    model: dict[str, "Tensor"]
    optimiser: dict[str, "Tensor"]
    unmarked: dict[str, float] | None
    """The epoch's metrics, if its writer died before it could mark the epoch as finished."""


@dataclass(frozen=True)
class TrialFolder:
    path: Location

    def epoch_file(self, epoch: int) -> Location:
        return self.path / f"epoch-{epoch:04}.safetensors"

    def parser_file(self, epoch: int) -> Location:
        return self.path / f"parser-{epoch:04}.safetensors"

    @property
    def state_file(self) -> Location:
        return self.path / "state.safetensors"

    def finished_epochs(self) -> int:
        present = names_in(self.path)
        return next(epoch for epoch in count(1) if self.epoch_file(epoch).name not in present) - 1

    def kept_epochs(self, wanted: int) -> int:
        """Return how many of the epochs that are wanted need no training. With no state, a trial starts again."""
        present = names_in(self.path)
        finished = next(epoch for epoch in count(1) if self.epoch_file(epoch).name not in present) - 1
        can_resume = self.state_file.name in present and self.epoch_file(finished + 2).name not in present
        return wanted if finished >= wanted else finished if can_resume else 0

    def describe(self, description: Mapping[str, Any]) -> None:
        write_atomically(self.path / "trial.json", sealed(description))

    def description(self) -> Any:
        return read_sealed(self.path / "trial.json")

    def sibling(self, trial_id: str) -> "TrialFolder":
        return TrialFolder(self.path.with_name(trial_id))

    def write_epoch(
        self,
        epoch: int,
        metrics: Mapping[str, float],
        trees: Mapping[str, Brackets],
        others: Mapping[str, NDArray[Any]] | None = None,
    ) -> None:
        """Write an epoch's metrics and predictions. This marks it as finished, so write its parser and state first.

        The keys of `trees` come from `trees_key`, and those of `others` from `array_key`.
        """
        arrays = {name: np.ascontiguousarray(values) for name, values in (others or {}).items()}
        for key, brackets in trees.items():
            columns = {"lengths": brackets.lengths, "counts": brackets.counts(), "start": brackets.start}
            for name, values in (columns | {"end": brackets.end}).items():
                arrays[f"{key}.{name}"] = values.astype(np.min_scalar_type(values.max(initial=0)))
        write_arrays(self.epoch_file(epoch), arrays, {"metrics": json.dumps(metrics)})

    def trees(self, epoch: int, split: str, output: str = "language") -> Brackets:
        arrays, _ = read_tensors(self.epoch_file(epoch), "numpy", f"{trees_key(split, output)}.")
        sentence = np.repeat(np.arange(len(arrays["counts"])), arrays["counts"])
        return Brackets.from_arrays(arrays["lengths"], sentence, arrays["start"], arrays["end"])

    def arrays(self, epoch: int, split: str) -> dict[str, NDArray[Any]]:
        return read_tensors(self.epoch_file(epoch), "numpy", array_key(split, ""))[0]

    def metrics(self, epoch: int) -> dict[str, float]:
        return dict(json.loads(read_tensors(self.epoch_file(epoch), "numpy", "metrics.")[1]["metrics"]))

    def write_parser(self, epoch: int, weights: Mapping[str, "Tensor"]) -> None:
        write_tensors(self.parser_file(epoch), weights)

    def parser(self, epoch: int) -> dict[str, "Tensor"]:
        return read_tensors(self.parser_file(epoch), "torch")[0]

    def write_state(
        self,
        epoch: int,
        *,
        model: Mapping[str, "Tensor"],
        optimiser: Mapping[str, "Tensor"],
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        """Write the state to resume from. With `metrics`, it may be written before the epoch is marked finished."""
        tensors = {f"model.{name}": value for name, value in model.items()}
        tensors |= {f"optimiser.{name}": value for name, value in optimiser.items()}
        header = {"epoch": str(epoch)} | ({} if metrics is None else {"metrics": json.dumps(metrics)})
        write_tensors(self.state_file, tensors, header)

    def checkpoint(self) -> Checkpoint | None:
        """Return the checkpoint to resume from, or None if training must start again."""
        if not self.state_file.exists():
            return None
        tensors, header = read_tensors(self.state_file, "torch")
        epoch = int(header["epoch"])
        ahead = epoch - self.finished_epochs()
        if ahead > ("metrics" in header):
            return None
        unmarked = json.loads(header["metrics"]) if ahead == 1 else None
        return Checkpoint(epoch, under("model.", tensors), under("optimiser.", tensors), unmarked)

    def state(self) -> tuple[int, dict[str, "Tensor"], dict[str, "Tensor"]] | None:
        """The epoch, model and optimiser of the checkpoint."""
        checkpoint = self.checkpoint()
        return checkpoint[:3] if checkpoint else None

    @property
    def failure_file(self) -> Location:
        return self.path / "failure.txt"

    @property
    def log_file(self) -> Location:
        return self.path / "output.log"

    def add_to_log(self, text: str) -> None:
        """Keep what the trial printed. A bucket cannot append, so the file is rewritten, with only its last part."""
        earlier = read_bytes(self.log_file, limit=MAX_TEXT_BYTES) if self.log_file.exists() else b""
        write_atomically(self.log_file, (earlier + text.encode(errors="replace"))[-_MOST_LOG_BYTES:])

    def write_failure(self, cause: str, details: str = "") -> None:
        write_atomically(self.failure_file, f"{details}{' '.join(cause.split())}\n")

    def failure(self) -> str | None:
        """The cause of its last failure, unless it has been started again since."""
        return (
            "".join(
                read_bytes(self.failure_file, limit=MAX_TEXT_BYTES).decode(errors="replace").strip().splitlines()[-1:]
            )
            if self.failure_file.exists()
            else None
        )


@dataclass(frozen=True)
class Store:
    root: Location

    @property
    def marker(self) -> Location:
        return self.root / "store.json"

    def exists(self) -> bool:
        """Whether the store exists. Raise InputError if this release cannot read it."""
        if isinstance(self.root, RemotePath):
            self.root.check()
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root}: not a folder")
        if not self.marker.exists():
            return False
        version = read_sealed(self.marker).get("format")
        if not isinstance(version, int) or version < FORMAT:
            raise Damaged(self.marker, f"it gives the format as {version}")
        if version > FORMAT:
            mismatch = f"the store has format {version}, and this treesweep reads format {FORMAT}"
            raise InputError(f"{self.marker}: {mismatch}. A newer treesweep made it: upgrade this one")
        return True

    def create(self) -> None:
        if not self.exists():
            write_atomically(self.marker, sealed({"format": FORMAT}))

    def trial(self, trial_id: str) -> TrialFolder:
        return TrialFolder(self.trials / trial_id)

    def model_settings(self, trial_id: str) -> Mapping[str, Any] | None:
        folder = self.trial(trial_id)
        return dict(folder.description()["model"]) if (folder.path / "trial.json").exists() else None

    def data(self, fingerprint: str) -> Location:
        return self.root / "data" / fingerprint

    def sweep(self, name: str) -> Location:
        return self.sweeps / name

    @property
    def trials(self) -> Location:
        return self.root / "trials"

    @property
    def sweeps(self) -> Location:
        return self.root / "sweeps"

    @property
    def rosters(self) -> Location:
        return self.root / "rosters"

    @property
    def running(self) -> Location:
        return self.root / "running"

    @property
    def gold(self) -> Location:
        return self.root / "gold"

    @property
    def imported(self) -> Location:
        return self.root / "imported"

    @property
    def word_vectors(self) -> Location:
        return self.root / "word_vectors"

    @property
    def text_features(self) -> Location:
        return self.root / "text_features"

    @property
    def on_disk(self) -> Path:
        """A local folder for what a bucket cannot hold. All of its contents can be made again."""
        return self.root if isinstance(self.root, Path) else cache_place(self.root, "stores")

    @property
    def mlflow_artifacts(self) -> Path:
        return self.on_disk / "mlflow-artifacts"

    @property
    def generated(self) -> Path:
        return self.on_disk / "generated"

    @property
    def mlflow_database(self) -> Path:
        return self.on_disk / "mlflow.db"
