from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from models.config import Ability, Inputs, TrainSettings
from models.nn.settings import EncoderConfig
from models.pcfg.settings import GRAMMAR_TRAINING, AlignmentSettings, LanguageSettings

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser


class PCFGConfig(LanguageSettings, AlignmentSettings, EncoderConfig):
    training: ClassVar[TrainSettings | None] = GRAMMAR_TRAINING

    grounded: bool = False
    """Align spans with the image's features, or with those that a frozen encoder gives an object's parts."""

    @property
    def name(self) -> str:
        return "grounded_pcfg" if self.grounded else "compound_pcfg" if self.latent_size else "neural_pcfg"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("language", "retrieval") if self.grounded else ("language",)

    @property
    def is_grounded(self) -> bool:
        return self.grounded

    @property
    def is_teachable(self) -> bool:
        return True

    @property
    def part_side(self) -> int | None:
        return self.image_side if self.grounded else None

    def as_trained(self) -> Self:
        used_fields = LanguageSettings.model_fields.keys() - {"span_lstm"}
        return self if self.grounded else type(self)(**self.model_dump(include=used_fields))

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        return super().conflict(inputs) if self.grounded and inputs and inputs.part_types else None

    def build(self, inputs: Inputs) -> "Model":
        from models.pcfg.model import PCFG, GroundedPCFG

        return (GroundedPCFG if self.grounded else PCFG)(self, inputs)

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        if self.grounded:  # parsing needs no image
            return self.model_copy(update={"grounded": False}).load_parser(weights, inputs)
        return super().load_parser(weights, inputs)
