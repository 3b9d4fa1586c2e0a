"""What a parser is made from, and a folder that holds all of it, so that the parser can be loaded without its store."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, PositiveInt, ValidationError

from data_pipelines.errors import Damaged, InputError, one_line
from data_pipelines.sentences import Vocabulary
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import digest, open_input, read_json, write_atomically, write_json
from data_pipelines.storage.local_copies import local_copy
from data_pipelines.storage.remote import Location
from data_pipelines.text.punctuation import Tokens
from models.config import Inputs, ModelConfig
from orchestrator.spec.stored_models import stored_config
from orchestrator.store.sweep_record import DataRecord
from orchestrator.store.tensor_files import check_tensors, read_tensors

if TYPE_CHECKING:
    from models.api import Parser

_SPEC, _VOCABULARY, _WEIGHTS = FILES = ("parser.json", "vocabulary.json", "weights.safetensors")

_ENSEMBLE = "ensemble.json"


class ParserSpec(BaseModel):
    """Everything needed to load a parser, except its weights and vocabulary."""

    format: Literal[1] = 1
    name: str
    """The parser's name: CONFIG, or CONFIG/CATEGORY."""
    family: str
    model: dict[str, Any]
    inputs: dict[str, int]
    data: DataRecord
    trial: str
    seed: int
    epoch: int
    tokens: Tokens = "all"
    text_model: tuple[str, str] | None = None
    """The name and the identity of the language model whose features the parser reads, if it reads any."""

    def config(self) -> ModelConfig:
        try:
            return stored_config(self.family, self.model)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            raise InputError(f"{self.name}: its settings no longer fit the family {self.family} ({cause})") from None

    def load(self, weights: Location) -> "Parser":
        import torch

        from orchestrator.parsers.reading import reading

        config = self.config()
        inputs = Inputs.of_sizes(**self.inputs)
        if "language" not in config.abilities:
            raise InputError(f"{self.name} does not parse sentences")
        if conflict := config.conflict(inputs):
            raise InputError(f"{self.name}: {conflict}")
        tensors = read_tensors(weights, "torch")[0]
        try:
            with torch.random.fork_rng(devices=[]):  # building a model draws from the caller's stream
                return reading(config.load_parser(tensors, inputs), self.tokens, self.text_model)
        except (KeyError, RuntimeError) as error:
            cause = one_line(error)
            raise InputError(f"{weights}: these weights do not fit {self.name} ({cause})") from None


def export(recipe: ParserSpec, weights: Location, vocabulary: Vocabulary, folder: Path) -> None:
    """Write a parser's files to `folder`. Raise InputError if the weights are missing or damaged."""
    check_tensors(weights)
    with open_input(weights) as source, (folder / _WEIGHTS).open("wb") as target:
        shutil.copyfileobj(source, target)
    write_json(folder / _VOCABULARY, vocabulary.words)
    write_atomically(folder / _SPEC, sealed(recipe.model_dump(mode="json") | {"vocabulary": digest(vocabulary.words)}))


def read_exported(folder: Path) -> tuple[ParserSpec, Path, Vocabulary]:
    """Read back the spec, the path of the weights and the vocabulary that `export` wrote."""
    try:
        spec = ParserSpec.model_validate(stored := read_sealed(folder / _SPEC))
    except ValidationError:
        raise InputError(f"{folder / _SPEC}: damaged, or from a later treesweep") from None
    if stored.get("vocabulary", found := digest(words := read_json(folder / _VOCABULARY))) != found:
        raise Damaged(folder / _VOCABULARY)
    return spec, folder / _WEIGHTS, Vocabulary(tuple(words), spec.data.cased)


class EnsembleSpec(BaseModel):
    """An exported ensemble. Its members are exported parsers, in the folders 1, 2 and so on."""

    format: Literal[1] = 1
    name: str
    members: PositiveInt


def export_ensemble(
    name: str, members: Sequence[tuple[ParserSpec, Location]], vocabulary: Vocabulary, folder: Path
) -> None:
    for number, member in enumerate(members, start=1):
        (folder / str(number)).mkdir()
        export(*member, vocabulary, folder / str(number))
    write_atomically(folder / _ENSEMBLE, sealed(EnsembleSpec(name=name, members=len(members)).model_dump()))


def read_ensemble(folder: Path) -> EnsembleSpec | None:
    try:
        return EnsembleSpec.model_validate(read_sealed(folder / _ENSEMBLE)) if (folder / _ENSEMBLE).exists() else None
    except ValidationError:
        raise InputError(f"{folder / _ENSEMBLE}: damaged, or from a later treesweep") from None


def exported_folder(location: Location) -> Path | None:
    """Return a local folder if `location` holds an exported parser, and None if it does not."""
    return local_copy(location) if any((location / name).is_file() for name in (_SPEC, _ENSEMBLE)) else None
