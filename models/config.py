"""A model's settings. Importing them does not import torch, so a mistake in a grid is reported at once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser

_Beta = Annotated[float, Field(ge=0, lt=1)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrainSettings(Settings):
    """Adam, with a rate that falls in steps. The number of epochs is not here: more only extend a trial."""

    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-3
    beta1: _Beta = 0.9
    beta2: _Beta = 0.999
    decay_every: NonNegativeInt = 0
    """Epochs between falls of the rate; 0 for none."""
    decay: PositiveFloat = 0.1
    clip_norm: PositiveFloat | None = None
    max_length: PositiveInt | None = None
    """Longer captions are not trained on. They are still parsed and scored."""

    def rate_in(self, epoch: int) -> float:
        return self.learning_rate * self.decay ** ((epoch - 1) // self.decay_every if self.decay_every else 0)


@dataclass(frozen=True)
class Inputs:
    """What a model must know of the data in order to be built."""

    vocabulary_size: int
    image_size: int
    word_vectors: NDArray[np.float32] | None = None

    def for_model(self, config: "ModelConfig") -> Self:
        return self if config.uses_word_vectors else replace(self, word_vectors=None)

    def sizes(self) -> dict[str, int]:
        width = 0 if self.word_vectors is None else self.word_vectors.shape[1]
        return {"vocabulary_size": self.vocabulary_size, "image_size": self.image_size, "vector_size": width}

    @classmethod
    def of_sizes(cls, *, vocabulary_size: int, image_size: int, vector_size: int) -> Self:
        """With zeros for the word vectors: enough to size a model, or to load its weights into."""
        vectors = np.zeros((vocabulary_size, vector_size), dtype=np.float32) if vector_size else None
        return cls(vocabulary_size, image_size, vectors)


class ModelConfig(Settings, ABC):
    revision: ClassVar[int] = 1
    """Part of a trial's id. Raise it when a change to the code changes what is learned."""
    training: ClassVar[TrainSettings | None] = TrainSettings()
    """The family's defaults; None for a model that does not learn."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of the configuration, in tables and file names."""

    @property
    def uses_word_vectors(self) -> bool:
        return False

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        """Why these settings cannot go together, or with this data. Asked after a grid's exclusions."""
        return None

    @abstractmethod
    def build(self, inputs: Inputs) -> "Model":
        """A new model, drawn from torch's global random stream."""

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        """The parser that `Model.parser_weights` saved."""
        model = self.build(inputs)
        model.load_state_dict(weights)
        return model.eval()
