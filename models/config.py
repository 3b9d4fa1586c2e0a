"""A model's settings. Importing them does not import torch, so a mistake in a grid is reported at once."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from data_pipelines.errors import InputError
from data_pipelines.features.controls import ImageKind

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser

Ability = Literal["vision", "language", "clusters", "retrieval"]
"""What a model can do: parse objects, parse sentences, cluster parts, or match sentences with objects."""
SelectionRule = Literal["agreement", "likelihood", "last"]
Width = Annotated[int, Field(ge=1, le=8192)]
_Beta = Annotated[float, Field(ge=0, lt=1)]
GPU_SHARE = 0.25
# At 256 pixels a side, one batch of the largest objects takes over 10 GB.
_LARGEST_SIDE_TO_SHARE = 128
_LEAST_COSINE_SHARE = 1e-3


def readable(name: str) -> str:
    """Write a name such as `vc_pcfg` as a paper would: VC-PCFG."""
    words = name.replace("_", " ")
    return re.sub(r"\b(?:(vc|lc|v|l|on) )?(pcfg|lstm)\b", lambda found: found[0].upper().replace(" ", "-"), words)


class ContractError(InputError):
    """A model does not do what the orchestrator relies on."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    later_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that stay out of an outside subclass's trial ids while at their defaults. List each new one here."""


class TrainSettings(Settings):
    """How a model is trained. The number of epochs is not here, since more epochs only extend a trial."""

    batch_size: PositiveInt = 128
    """The sentences, objects or parts in a step."""
    similar: Literal["words", "parts"] | None = None
    """Put items with a similar number of these in one batch."""
    optimiser: Literal["adam", "sgd"] = "adam"
    """Adam, or SGD with momentum."""
    learning_rate: PositiveFloat = 1e-3
    """The learning rate of the first epoch."""
    beta1: _Beta = 0.9
    """Adam's first beta, and also the momentum of SGD."""
    beta2: _Beta = 0.999
    """Adam's second beta."""
    weight_decay: NonNegativeFloat = 0.0
    """The weight of an L2 penalty on the weights."""
    decay_every: NonNegativeInt = 0
    """The epochs between falls of the learning rate; 0 for none."""
    decay: PositiveFloat = 0.1
    """The factor by which the learning rate falls."""
    cosine_epochs: NonNegativeInt = 0
    """Over so many epochs the learning rate falls along a cosine to a thousandth; 0 for none. `epochs` does not change
    it."""
    clip_norm: PositiveFloat | None = None
    """The gradient is scaled down to at most this norm."""
    max_length: PositiveInt | None = None
    """Longer sentences are not trained on. They are still parsed and scored."""
    max_parts: PositiveInt | None = None
    """Objects with more parts are not trained on."""
    first_length: PositiveInt | None = None
    """A curriculum: the first epoch trains only on sentences of up to so many words."""
    length_growth: PositiveFloat = 1.0
    """The words by which the curriculum's limit grows in each epoch."""
    least_steps: Annotated[int, Field(ge=0, le=1_000_000)] = 0
    """An epoch goes through a small data set again until it has taken so many steps."""
    steps: Annotated[int, Field(ge=1, le=10_000_000)] | None = None
    """An epoch takes exactly so many steps, however large or small the data set is."""
    cool_down: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The last share of `train.steps`, over which the learning rate falls to zero in each epoch."""
    images: ImageKind = "real"
    """A control: whether each sentence is paired with its own image, another's, or noise."""
    focus: Annotated[float, Field(ge=0, le=20)] = 0.7
    """Parse-focusing's beta: the log score that a tree gains for each span that all the teachers have."""
    focus_decay: Annotated[float, Field(ge=0, le=1)] = 1.0
    """The factor by which beta fades after each epoch."""

    @model_validator(mode="after")
    def _cools_over_known_steps(self) -> Self:
        if self.cool_down and not self.steps:
            raise ValueError("train.cool_down is a share of train.steps, so give that too, or train.cool_down=0")
        return self

    def share_of_rate(self, step: int) -> float:
        """Return the share of the epoch's learning rate that a step takes. Steps count from 0."""
        return min(1, (1 - step / self.steps) / self.cool_down) if self.steps and self.cool_down else 1

    def in_epoch(self, epoch: int) -> Self:
        """Return these settings with that epoch's beta as `focus`, and its curriculum's limit as `max_length`."""
        faded = self.model_copy(update={"focus": self.focus * self.focus_decay ** (epoch - 1)})
        if self.first_length is None:
            return faded
        limit = self.first_length + int(self.length_growth * (epoch - 1))
        return faded.model_copy(update={"max_length": min(limit, self.max_length or limit)})

    def rate_in(self, epoch: int) -> float:
        rate = self.learning_rate * self.decay ** ((epoch - 1) // self.decay_every if self.decay_every else 0)
        if self.cosine_epochs:
            share = (1 + math.cos(math.pi * min(1, (epoch - 1) / self.cosine_epochs))) / 2
            rate *= _LEAST_COSINE_SHARE + (1 - _LEAST_COSINE_SHARE) * share
        return rate


@dataclass(frozen=True)
class Inputs:
    """What a model must know of the data in order to be built."""

    vocabulary_size: int
    image_size: int
    """The width of the image features, or 0 if the data has none."""
    word_vectors: NDArray[np.float32] | None = None
    part_types: int = 0
    """The number of part types in the categories that are trained on, or 0 if the data has no parts."""
    text_size: int = 0

    def for_model(self, config: "ModelConfig") -> Self:
        vectors = self.word_vectors if config.uses_word_vectors else None
        return replace(self, word_vectors=vectors, text_size=self.text_size if config.uses_text_features else 0)

    def sizes(self) -> dict[str, int]:
        width = 0 if self.word_vectors is None else self.word_vectors.shape[1]
        sizes = {"vocabulary_size": self.vocabulary_size, "image_size": self.image_size, "vector_size": width}
        if self.part_types:
            return sizes | {"part_types": self.part_types, "text_size": self.text_size}
        return sizes | ({"text_size": self.text_size} if self.text_size else {})

    @classmethod
    def of_sizes(
        cls, *, vocabulary_size: int, image_size: int, vector_size: int, part_types: int = 0, text_size: int = 0
    ) -> Self:
        """Make inputs with zeros for the word vectors: enough to size a model, or to load its weights into."""
        vectors = np.zeros((vocabulary_size, vector_size), dtype=np.float32) if vector_size else None
        return cls(vocabulary_size, image_size, vectors, part_types, text_size)


class PretrainedWords(Settings):
    later_settings: ClassVar[tuple[str, ...]] = ("pretrained_words",)

    pretrained_words: bool = False
    """Start the words' embeddings from word vectors: those of `fasttext=`, or else some trained on the data."""

    @property
    def uses_word_vectors(self) -> bool:
        return self.pretrained_words


class ModelConfig(Settings, ABC):
    revision: ClassVar[int] = 1
    """The revision is part of a trial's id. Raise it when a change to the code changes what is learned."""
    training: ClassVar[TrainSettings | None] = TrainSettings()
    """The family's defaults; None for a model that does not learn."""
    default_selection: ClassVar[SelectionRule] = "agreement"
    """How its checkpoints are selected, unless `selection.by` is given. With a `log_likelihood`, use `likelihood`."""
    extra_tasks: ClassVar[Mapping[str, str]] = {}
    """The MODULE:CLASS of the task that scores each further array of its `Prediction`, by the array's name."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of the configuration, in tables and file names."""

    @property
    def display_name(self) -> str:
        """The name as a paper would print it, for LaTeX."""
        return readable(self.name)

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("language",)

    @property
    def is_grounded(self) -> bool:
        """Whether it learns from which image goes with which sentence, so that the controls apply to it."""
        return self.training is not None

    @property
    def uses_word_vectors(self) -> bool:
        return False

    @property
    def uses_text_features(self) -> bool:
        return False

    @property
    def parses_with_text_features(self) -> bool:
        """Whether its parser needs `Sentences.features`, and not only its training."""
        return False

    @property
    def reads_only_words(self) -> bool:
        """Whether it never sees punctuation, so that `tokens=all` means `tokens=words`."""
        return False

    @property
    def finds_direction(self) -> bool:
        """Whether its row has `direction=auto` by default."""
        return False

    @property
    def is_teachable(self) -> bool:
        """Whether its loss reads `Batch.span_bonus`, so that it may have teachers."""
        return False

    @property
    def part_side(self) -> int | None:
        """The side of the part images that the model reads, if the data has any."""
        return None

    @property
    def tag_width(self) -> int | None:
        """How many numbers its parser knows of a word, if that is all that it knows."""
        return None

    @property
    def gpu_share(self) -> float:
        """The share of a GPU that a trial takes if there is one, or 0 if it is quicker on a CPU."""
        if self.training is None:
            return 0
        return 1 if (self.part_side or 0) > _LARGEST_SIDE_TO_SHARE else GPU_SHARE

    @property
    def trains_together(self) -> bool:
        """Whether its model is `Packable`, so that its seeds can be trained as one batch of models."""
        return False

    @property
    def language_output(self) -> str:
        """Which of its `Prediction.trees` are this configuration's trees of sentences."""
        return "language"

    @property
    def tree_outputs(self) -> dict[str, str]:
        """For each modality that it parses, the name of its `Prediction.trees`."""
        names = {"vision": "vision", "language": self.language_output}
        return {modality: name for modality, name in names.items() if modality in self.abilities}

    def settings_not_trained(self) -> Collection[str]:
        """Name the settings that no trial reads. Every other setting, a subclass's too, is part of a trial's id."""
        return ()

    def as_trained(self) -> Self:
        """Reset `settings_not_trained`, so that configurations that differ only in those share a trial."""
        unread = self.settings_not_trained()
        return type(self)(**self.model_dump(exclude=set(unread))) if unread else self

    def with_other_decoders(self) -> list[Self]:
        """Return the configs that learn the same weights as this one, but have trials of their own for their trees."""
        return []

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        """Say why these settings cannot go together, or with this data. It is asked after a grid's exclusions."""
        return None

    @abstractmethod
    def build(self, inputs: Inputs) -> "Model":
        """Make a new model, drawn from torch's global random stream."""

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        """The parser that `Model.parser_weights` saved."""
        model = self.build(inputs)
        model.load_state_dict(weights)
        return model.eval()


def check_settings(config: ModelConfig) -> None:
    """Check what a grid needs in order to name its configurations and tell them apart."""
    if not isinstance(config.name, str):
        raise ContractError("name must be a property that returns text")
    for key, value in config:
        try:
            hash(value)
        except TypeError:
            raise ContractError(f"the setting {key} must be of a type that cannot change, such as a tuple") from None
