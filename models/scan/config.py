from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from models.config import Ability, Inputs, TrainSettings, Width
from models.nn.settings import EncoderConfig

if TYPE_CHECKING:
    from models.api import Model


class PretrainingConfig(EncoderConfig):
    projection_size: Width = 128
    least_crop: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The least share of an image's area in a random crop."""
    flip: bool = True

    @property
    def is_grounded(self) -> bool:
        return False


class SimCLRConfig(PretrainingConfig):
    training: ClassVar[TrainSettings | None] = TrainSettings(
        optimiser="sgd", learning_rate=0.4, weight_decay=1e-4, cosine_epochs=100
    )

    temperature: PositiveFloat = 0.1

    @property
    def name(self) -> str:
        return "simclr"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ()

    def build(self, inputs: Inputs) -> "Model":
        from models.scan.model import SimCLR

        return SimCLR(self)


class SCANConfig(PretrainingConfig):
    training: ClassVar[TrainSettings | None] = TrainSettings(batch_size=64, learning_rate=1e-4, weight_decay=1e-4)

    neighbours: PositiveInt = 20
    entropy_weight: NonNegativeFloat = 5.0

    @property
    def name(self) -> str:
        return "scan"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("clusters",)

    def build(self, inputs: Inputs) -> "Model":
        from models.scan.model import SCAN

        return SCAN(self, inputs)
