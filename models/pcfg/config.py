from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

from models.config import Ability, Inputs, SelectionRule, TrainSettings
from models.nn.settings import EncoderConfig
from models.pcfg.settings import GRAMMAR_TRAINING, AlignmentSettings, LanguageSettings

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser

_OF_THE_GRAMMAR = LanguageSettings.model_fields.keys() - {"span_lstm"}


class PCFGConfig(LanguageSettings, AlignmentSettings, EncoderConfig):
    """A neural, compound or grounded PCFG of sentences (Kim et al. 2019; Hong et al. 2021)."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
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

    def settings_not_trained(self) -> Collection[str]:
        # A subclass that builds a model of its own may read any of them.
        is_plain = not self.grounded and type(self).build is PCFGConfig.build
        return PCFGConfig.model_fields.keys() - _OF_THE_GRAMMAR if is_plain else ()

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        if not (self.grounded and inputs) or inputs.image_size:
            return None
        return super().conflict(inputs) if inputs.part_types else "this model needs images, and the data has none"

    def build(self, inputs: Inputs) -> "Model":
        from models.pcfg.model import PCFG, GroundedPCFG

        return (GroundedPCFG if self.grounded else PCFG)(self, inputs)

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        if self.grounded:  # parsing needs no image
            return self.model_copy(update={"grounded": False}).load_parser(weights, inputs)
        return super().load_parser(weights, inputs)
