"""What a parser is made from, and a folder that holds all of it, so that the parser can be loaded without its store."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, PositiveInt, ValidationError

from data_pipelines.errors import Damaged, InputError, one_line
from data_pipelines.sentences import Vocabulary
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import digest, open_input, read_json, write_atomically, write_json
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.remote import Location
from data_pipelines.text.text_input import TextInput
from models.config import Inputs, ModelConfig
from models.structs.consensus import Ties
from orchestrator.spec.stored_models import stored_config
from orchestrator.store import earlier
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import DataRecord, SelectedEpoch
from orchestrator.store.tensor_files import check_tensors, read_tensors

if TYPE_CHECKING:
    from models.text_parser import TextParser

_SPEC = "parser.json"
_VOCABULARY = "vocabulary.json"
_WEIGHTS = "weights.safetensors"
FILES = (_SPEC, _VOCABULARY, _WEIGHTS)
_ENSEMBLE = "ensemble.json"


class ParserSpec(BaseModel):
    """Everything needed to load a parser, except its weights and vocabulary."""

    format: Literal[2] = 2
    name: str
    """The parser's name: CONFIG, or CONFIG/CATEGORY."""
    family: str
    model: dict[str, Any]
    inputs: dict[str, int]
    data: DataRecord
    trial: str
    seed: int
    epoch: int
    text: dict[str, Any]
    """The record of the trial's `TextInput`."""

    @classmethod
    def of_checkpoint(
        cls,
        store: Store,
        checkpoint: SelectedEpoch,
        *,
        name: str,
        model: dict[str, Any] | None,
        data: DataRecord,
        encoder: str | None,
    ) -> Self:
        """Describe a stored checkpoint as a sweep uses it.

        Sweeps that share a trial may differ in how the `model` decodes, in how their `data` was tokenised, and in where
        the language model, `encoder`, now lies. All else is the trial's own.
        """
        description = earlier.trial_description(store.trial(checkpoint.trial).description(), store)
        text = description["text"] | {"tokeniser": "partit" if data.objects else data.tokeniser}
        text["encoder"] = text["encoder"] | {"name": encoder} if encoder else None
        return cls(
            name=name,
            family=description["family"],
            model=description["model"] if model is None else model,
            inputs=description["inputs"],
            data=data,
            trial=checkpoint.trial,
            seed=description["seed"],
            epoch=checkpoint.epoch,
            text=text,
        )

    def config(self) -> ModelConfig:
        try:
            return stored_config(self.family, self.model)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            raise InputError(f"{self.name}: its settings no longer fit the family {self.family} ({cause})") from None

    def load(self, weights: Location, vocabulary: Vocabulary) -> "TextParser":
        import torch

        from models.text_parser import TextParser

        config = self.config()
        inputs = Inputs.of_sizes(**self.inputs)
        if "language" not in config.abilities:
            raise InputError(f"{self.name} does not parse sentences")
        if conflict := config.conflict(inputs):
            raise InputError(f"{self.name}: {conflict}")
        tensors = read_tensors(weights, "torch")[0]
        try:
            with torch.random.fork_rng(devices=[]):  # building a model draws from the caller's stream
                return TextParser(config.load_parser(tensors, inputs), TextInput.of_record(self.text, vocabulary))
        except (KeyError, RuntimeError) as error:
            cause = one_line(error)
            raise InputError(f"{weights}: these weights do not fit {self.name} ({cause})") from None


def export(spec: ParserSpec, weights: Location, vocabulary: Vocabulary, folder: Path) -> None:
    """Write a parser's files to `folder`. Raise InputError if the weights are missing or damaged."""
    check_tensors(weights)
    with open_input(weights) as source, (folder / _WEIGHTS).open("wb") as target:
        shutil.copyfileobj(source, target)
    write_json(folder / _VOCABULARY, vocabulary.words)
    write_atomically(folder / _SPEC, sealed(spec.model_dump(mode="json") | {"vocabulary": digest(vocabulary.words)}))


def read_exported(folder: Path) -> tuple[ParserSpec, Path, Vocabulary]:
    """Read back the spec, the path of the weights and the vocabulary that `export` wrote."""
    stored = read_sealed(folder / _SPEC)
    try:
        spec = ParserSpec.model_validate(earlier.exported_parser(stored))
    except (ValidationError, KeyError):
        raise InputError(f"{folder / _SPEC}: damaged, or from a later treesweep") from None
    words = read_json(folder / _VOCABULARY)
    if stored.get("vocabulary") not in (None, digest(words)):
        raise Damaged(folder / _VOCABULARY)
    return spec, folder / _WEIGHTS, Vocabulary(tuple(words), spec.data.cased)


class EnsembleSpec(BaseModel):
    """An exported ensemble. Its members are exported parsers, in the folders 1, 2 and so on."""

    format: Literal[1] = 1
    name: str
    members: PositiveInt
    ties: Ties = "earlier"


def export_ensemble(
    name: str, members: Sequence[tuple[ParserSpec, Location]], vocabulary: Vocabulary, folder: Path, ties: Ties
) -> None:
    for number, member in enumerate(members, start=1):
        (folder / str(number)).mkdir()
        export(*member, vocabulary, folder / str(number))
    write_atomically(folder / _ENSEMBLE, sealed(EnsembleSpec(name=name, members=len(members), ties=ties).model_dump()))


def read_ensemble(folder: Path) -> EnsembleSpec | None:
    try:
        return EnsembleSpec.model_validate(read_sealed(folder / _ENSEMBLE)) if (folder / _ENSEMBLE).exists() else None
    except ValidationError:
        raise InputError(f"{folder / _ENSEMBLE}: damaged, or from a later treesweep") from None


def exported_folder(location: Location) -> Path | None:
    """Return a local folder if `location` holds an exported parser, and None if it does not."""
    return local_copy(location) if any((location / name).is_file() for name in (_SPEC, _ENSEMBLE)) else None
