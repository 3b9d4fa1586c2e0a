"""The store: the source of truth for a sweep. `docs/results.md` gives its layout."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError
from data_pipelines.files import read_json, write_atomically, write_json

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1


def trees_key(split: str, output: str) -> str:
    return split if output == "language" else f"{split}-{output}"


def array_key(split: str, name: str) -> str:
    return f"{split}-arrays.{name}"


def _read(path: Path, framework: str, prefix: str = "") -> tuple[dict[str, Any], dict[str, str]]:
    try:
        with safe_open(path, framework) as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged ({error}). Delete its folder to train it again") from None


def _write_tensors(path: Path, tensors: Mapping[str, "Tensor"], metadata: dict[str, str] | None = None) -> None:
    import safetensors.torch

    # Copies, because safetensors refuses tied weights.
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain, metadata))


@dataclass(frozen=True)
class TrialFolder:
    path: Path

    def _epoch_file(self, epoch: int) -> Path:
        return self.path / f"epoch-{epoch:04}.safetensors"

    def _parser_file(self, epoch: int) -> Path:
        return self.path / f"parser-{epoch:04}.safetensors"

    @property
    def _state_file(self) -> Path:
        return self.path / "state.safetensors"

    def finished_epochs(self) -> int:
        return next(epoch for epoch in count(1) if not self._epoch_file(epoch).exists()) - 1

    def describe(self, description: Mapping[str, Any]) -> None:
        write_json(self.path / "trial.json", description)

    def description(self) -> Any:
        return read_json(self.path / "trial.json")

    def sibling(self, trial_id: str) -> "TrialFolder":
        return TrialFolder(self.path.with_name(trial_id))

    def write_epoch(
        self,
        epoch: int,
        metrics: Mapping[str, float],
        trees: Mapping[str, Brackets],
        others: Mapping[str, NDArray[Any]] | None = None,
    ) -> None:
        """This marks the epoch as finished, so its parser is written before it. See `trees_key` and `array_key`."""
        arrays = {name: np.ascontiguousarray(values) for name, values in (others or {}).items()}
        for key, brackets in trees.items():
            columns = {"lengths": brackets.lengths, "counts": brackets.counts(), "start": brackets.start}
            for name, values in (columns | {"end": brackets.end}).items():
                arrays[f"{key}.{name}"] = values.astype(np.min_scalar_type(values.max(initial=0)))
        write_atomically(self._epoch_file(epoch), safetensors.numpy.save(arrays, {"metrics": json.dumps(metrics)}))

    def trees(self, epoch: int, split: str, output: str = "language") -> Brackets:
        arrays, _ = _read(self._epoch_file(epoch), "numpy", f"{trees_key(split, output)}.")
        sentence = np.repeat(np.arange(len(arrays["counts"])), arrays["counts"])
        return Brackets.from_arrays(arrays["lengths"], sentence, arrays["start"], arrays["end"])

    def arrays(self, epoch: int, split: str) -> dict[str, NDArray[Any]]:
        return _read(self._epoch_file(epoch), "numpy", array_key(split, ""))[0]

    def metrics(self, epoch: int) -> dict[str, float]:
        return dict(json.loads(_read(self._epoch_file(epoch), "numpy", "metrics.")[1]["metrics"]))

    def write_parser(self, epoch: int, weights: Mapping[str, "Tensor"]) -> None:
        _write_tensors(self._parser_file(epoch), weights)

    def parser(self, epoch: int) -> dict[str, "Tensor"]:
        return _read(self._parser_file(epoch), "pt")[0]

    def write_state(self, epoch: int, *, model: Mapping[str, "Tensor"], optimiser: Mapping[str, "Tensor"]) -> None:
        tensors = {f"model.{name}": value for name, value in model.items()}
        tensors |= {f"optimiser.{name}": value for name, value in optimiser.items()}
        _write_tensors(self._state_file, tensors, {"epoch": str(epoch)})

    def state(self) -> tuple[int, dict[str, "Tensor"], dict[str, "Tensor"]] | None:
        """The epoch, model and optimiser to go on from. Without them, training starts again."""
        if not self._state_file.exists():
            return None
        model, metadata = _read(self._state_file, "pt", "model.")
        epoch = int(metadata["epoch"])
        if epoch > self.finished_epochs():
            return None
        return epoch, model, _read(self._state_file, "pt", "optimiser.")[0]

    @property
    def failure_file(self) -> Path:
        return self.path / "failure.txt"


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def _marker(self) -> Path:
        return self.root / "store.json"

    def exists(self) -> bool:
        """Refuses a store that this release cannot read."""
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root}: not a folder")
        if not self._marker.exists():
            return False
        marker = read_json(self._marker)
        if (found := marker.get("format") if isinstance(marker, dict) else None) != FORMAT:
            raise InputError(f"{self._marker}: the store has format {found}, and this treesweep reads format {FORMAT}")
        return True

    def create(self) -> None:
        if not self.exists():
            write_json(self._marker, {"format": FORMAT})

    def trial(self, trial_id: str) -> TrialFolder:
        return TrialFolder(self.root / "trials" / trial_id)

    def data(self, fingerprint: str) -> Path:
        return self.root / "data" / fingerprint

    def sweep(self, name: str) -> Path:
        return self.root / "sweeps" / name

    @property
    def gold(self) -> Path:
        return self.root / "gold"

    @property
    def word_vectors(self) -> Path:
        return self.root / "word_vectors"

    @property
    def text_features(self) -> Path:
        return self.root / "text_features"

    @property
    def generated(self) -> Path:
        return self.root / "generated"

    @property
    def mlflow_database(self) -> Path:
        return self.root / "mlflow.db"
