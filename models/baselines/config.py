from typing import TYPE_CHECKING, ClassVar, Literal

from models.config import Ability, Inputs, ModelConfig, TrainSettings

if TYPE_CHECKING:
    from models.api import Model

Shape = Literal[
    "left_branching",
    "right_branching",
    "balanced",
    "random",
    "left_branching_punctuation",
    "right_branching_punctuation",
    "edge",
]
_OF_WORDS = ("left_branching_punctuation", "right_branching_punctuation", "edge")


class BaselineConfig(ModelConfig):
    """Trees that need no training."""

    training: ClassVar[TrainSettings | None] = None

    shape: Shape = "right_branching"
    """The kind of tree. `edge` counts words, and a shape that ends in `_punctuation` hangs final punctuation from
    the root."""

    @property
    def name(self) -> str:
        return self.shape

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("language",) if self.shape in _OF_WORDS else ("language", "vision")

    @property
    def reads_only_words(self) -> bool:
        return self.shape in _OF_WORDS

    @property
    def finds_direction(self) -> bool:
        return self.shape == "edge"

    def build(self, inputs: Inputs) -> "Model":
        from models.baselines.edge import EdgeParser
        from models.baselines.model import Baseline

        if self.shape == "edge":
            return EdgeParser(inputs.vocabulary_size)
        return Baseline(self.shape)
