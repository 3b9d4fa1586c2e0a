"""The settings of the part encoder. Like every config, this does not import torch."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from data_pipelines.errors import missing_extra
from models.config import Inputs, ModelConfig

if TYPE_CHECKING:
    from models.nn.part_encoder import PartEncoder


class EncoderConfig(ModelConfig):
    image_side: Annotated[int, Field(ge=16, le=1024)] = 256
    """The side, in pixels, to which part images are scaled."""
    encoder_width: Annotated[int, Field(ge=1, le=256)] = 64
    """The number of channels in the ResNet-18's first stage. The encoder gives eight times as many features."""

    @property
    def part_side(self) -> int | None:
        return self.image_side

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        if inputs and not inputs.part_types:
            return "this model needs part images, as PartIt has, and the data has none"
        return missing_extra("transformers")

    def build_encoder(self) -> "PartEncoder":
        from models.nn.part_encoder import PartEncoder

        return PartEncoder(self)
