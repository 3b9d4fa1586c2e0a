from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat

from data_pipelines.errors import missing_extra
from models.config import Inputs, ModelConfig, SelectionRule, TrainSettings, Width
from models.pcfg.settings import GRAMMAR_TRAINING, Decoder, LanguageSettings, Symbols

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser


class _CompoundConfig(LanguageSettings, ModelConfig):
    """The defaults are those of VC-PCFG's release."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
    training: ClassVar[TrainSettings | None] = GRAMMAR_TRAINING.model_copy(update={"batch_size": 5, "max_length": 40})

    nonterminals: Symbols = 30
    preterminals: Symbols = 60
    decoder: Decoder = "viterbi"
    span_lstm: Literal["per_span"] = "per_span"

    @property
    def is_teachable(self) -> bool:
        return True


class VCPCFGConfig(_CompoundConfig):
    """VC-PCFG (Zhao and Titov 2020), with the defaults of its release."""

    joint_size: Width = 512
    """The width of the space in which text and images are matched."""
    margin: NonNegativeFloat = 0.2
    """The margin of the hinge between matching and other pairs."""
    contrastive_weight: NonNegativeFloat = 0.01
    """The weight of the alignment's loss beside the grammar's."""

    @property
    def name(self) -> str:
        return "vc_pcfg"

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        return "this model needs image features, and the data has none" if inputs and not inputs.image_size else None

    def build(self, inputs: Inputs) -> "Model":
        from models.vcpcfg.model import VCPCFG

        return VCPCFG(self, inputs)

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        from models.vcpcfg.model import CompoundPCFG

        parser = CompoundPCFG(self, inputs.vocabulary_size)  # parsing needs no image
        parser.load_state_dict(weights)
        return parser.eval()


class LCPCFGConfig(_CompoundConfig):
    """LC-PCFG (Li et al. 2024), a compound PCFG that reads a frozen language model."""

    latent_size: Annotated[int, Field(ge=1, le=1024)] = 64
    """The size of z, whose posterior reads the language model's features."""

    @property
    def name(self) -> str:
        return "lc_pcfg"

    @property
    def is_grounded(self) -> bool:
        return False

    @property
    def uses_text_features(self) -> bool:
        return True

    @property
    def parses_with_text_features(self) -> bool:
        return True

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        return missing_extra("transformers")

    def build(self, inputs: Inputs) -> "Model":
        from models.vcpcfg.model import LCPCFG

        return LCPCFG(self, inputs)
