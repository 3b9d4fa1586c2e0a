from typing import TYPE_CHECKING, ClassVar, Literal

from models.config import Ability, Inputs, ModelConfig, TrainSettings

if TYPE_CHECKING:
    from models.api import Model

Shape = Literal["left_branching", "right_branching", "balanced", "random"]


class BaselineConfig(ModelConfig):
    training: ClassVar[TrainSettings | None] = None

    shape: Shape = "right_branching"

    @property
    def name(self) -> str:
        return self.shape

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("language", "vision")

    def build(self, inputs: Inputs) -> "Model":
        from models.baselines.model import Baseline

        return Baseline(self.shape)
