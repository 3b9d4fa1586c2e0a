from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from models.config import Inputs, ModelConfig, TrainSettings

if TYPE_CHECKING:
    from models.api import Model


class ClassEdgeConfig(ModelConfig):
    """The edge parser, with word classes to say where a phrase may start and end. It takes no steps of training."""

    training: ClassVar[TrainSettings | None] = None

    classes: Annotated[int, Field(ge=1, le=512)] = 64
    """The number of word classes."""
    max_words: Annotated[int, Field(ge=5)] = 4000
    """The commonest words of the training set are kept, and the rest are read by their spelling."""

    @property
    def name(self) -> str:
        return "class_edge"

    @property
    def reads_only_words(self) -> bool:
        return True

    @property
    def finds_direction(self) -> bool:
        return True

    def build(self, inputs: Inputs) -> "Model":
        from models.word_classes.model import ClassEdgeParser

        return ClassEdgeParser(self, inputs)
