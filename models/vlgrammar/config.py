from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar

from pydantic import NonNegativeFloat

from models.config import Ability, Inputs, SelectionRule, TrainSettings, Width
from models.nn.settings import EncoderConfig
from models.pcfg.settings import (
    GRAMMAR_TRAINING,
    AlignmentSettings,
    GrammarSettings,
    JointSettings,
    LanguageSettings,
    Symbols,
)

if TYPE_CHECKING:
    from models.api import Model

_JOINT_TRAINING = GRAMMAR_TRAINING.model_copy(update={"max_parts": 60})


class VisionConfig(GrammarSettings, AlignmentSettings, EncoderConfig):
    vision_nonterminals: Symbols = 10
    """The number of nonterminals in the grammar of parts, which has a preterminal for each part type."""
    posterior_size: Width = 256
    """The width of the posterior's hidden layer, which reads the mean of the parts' features."""


class VisionPCFGConfig(VisionConfig):
    """A PCFG of an object's parts (Hong et al. 2021)."""

    training: ClassVar[TrainSettings | None] = _JOINT_TRAINING.model_copy(
        update={"similar": "parts", "max_length": None}
    )

    grounded: bool = False
    """Align spans of parts with a pretrained text encoder's features of the sentence."""

    @property
    def name(self) -> str:
        return "v_pcfg_lg" if self.grounded else "v_pcfg"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("vision", "clusters", "retrieval") if self.grounded else ("vision", "clusters")

    @property
    def is_grounded(self) -> bool:
        return self.grounded

    @property
    def uses_text_features(self) -> bool:
        return self.grounded

    def settings_not_trained(self) -> Collection[str]:
        return () if self.grounded else AlignmentSettings.model_fields.keys()

    def build(self, inputs: Inputs) -> "Model":
        from models.vlgrammar.vision_model import VisionPCFG

        return VisionPCFG(self, inputs)


class VLGrammarConfig(LanguageSettings, VisionConfig):
    """VLGrammar (Hong et al. 2021), which trains the grammars of parts and of sentences together."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
    training: ClassVar[TrainSettings | None] = _JOINT_TRAINING

    language_weight: NonNegativeFloat = 1.0
    """The weight of the loss of the grammar of sentences."""
    vision_weight: NonNegativeFloat = 1.0
    """The weight of the loss of the grammar of parts."""

    @property
    def name(self) -> str:
        return "vlgrammar"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("language", "vision", "clusters", "retrieval")

    @property
    def is_teachable(self) -> bool:
        return True

    def build(self, inputs: Inputs) -> "Model":
        from models.vlgrammar.joint import VLGrammar

        return VLGrammar(self, inputs)


class RetrievalConfig(JointSettings, EncoderConfig):
    """A baseline that matches a sentence's BERT features with the mean of its parts' features."""

    training: ClassVar[TrainSettings | None] = _JOINT_TRAINING

    @property
    def name(self) -> str:
        return "resnet_bert"

    @property
    def abilities(self) -> tuple[Ability, ...]:
        return ("retrieval",)

    @property
    def uses_text_features(self) -> bool:
        return True

    def build(self, inputs: Inputs) -> "Model":
        from models.vlgrammar.retrieval import Retrieval

        return Retrieval(self, inputs)
