from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from models.config import Ability, Inputs, TrainSettings, Width
from models.nn.settings import EncoderConfig

if TYPE_CHECKING:
    from models.api import Model


class PretrainingConfig(EncoderConfig):
    projection_size: Width = 128
    """The width of SimCLR's projection head."""
    least_crop: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The least share of an image's area in a random crop."""
    flip: bool = True
    """Whether half of the crops are mirrored."""

    @property
    def is_grounded(self) -> bool:
        return False


class SimCLRConfig(PretrainingConfig):
    """SimCLR, which pretrains the part encoder, a ResNet-18."""

    training: ClassVar[TrainSettings | None] = TrainSettings(
        optimiser="sgd", learning_rate=0.4, weight_decay=1e-4, cosine_epochs=100
    )

    temperature: PositiveFloat = 0.1
    """The temperature of the contrastive loss."""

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
    """SCAN, which trains the part encoder to cluster parts."""

    training: ClassVar[TrainSettings | None] = TrainSettings(batch_size=64, learning_rate=1e-4, weight_decay=1e-4)

    neighbours: PositiveInt = 20
    """The number of nearest parts that each part should share a cluster with."""
    entropy_weight: NonNegativeFloat = 5.0
    """The weight of the term that keeps the clusters even."""

    @property
    def name(self) -> str:
        return "scan"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("clusters",)

    def build(self, inputs: Inputs) -> "Model":
        from models.scan.model import SCAN

        return SCAN(self, inputs)
