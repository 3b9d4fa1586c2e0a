from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, field_validator

from models.config import Inputs, ModelConfig, TrainSettings, Width

if TYPE_CHECKING:
    from torch import Tensor

    from models.api import Model, Parser

_OTHER_SPELLINGS = {
    "score": {"weighted_sum": "ws", "mean": "m", "mean_hi": "mhi"},
    "combine": {"me": "mean", "mx": "max", "normalised_sum": "normalized_sum"},
    "setting": {"+hi": "hi", "+hi+fasttext": "hi_fasttext", "+hi+fasttext-in": "hi_fasttext_noimgnorm"},
}


def _has_no_bottleneck(fields: dict[str, Any]) -> bool:
    return fields.get("dim") == fields.get("embedding_size")


class VGNSLConfig(ModelConfig):
    """VG-NSL (Shi et al. 2019), and the reduced variants of Kojima et al. (2020)."""

    training: ClassVar[TrainSettings | None] = TrainSettings(learning_rate=5e-4, decay_every=15, clip_norm=2)

    embedding_size: Width = 512
    """The width of a word's embedding."""
    dim: Width = Field(default_factory=lambda fields: fields.get("embedding_size"))
    """The width of the tags that the scorer sees. At `embedding_size` there is no bottleneck."""
    score: Literal["mlp", "ws", "m", "mhi"] = Field(
        default_factory=lambda fields: "mlp" if _has_no_bottleneck(fields) else "ws"
    )
    """How two neighbours are scored: by an MLP, a weighted sum, the mean, or the head-initial mean. The last two need
    `dim=1`. The default is `ws` with a bottleneck."""
    combine: Literal["normalized_sum", "mean", "max"] = Field(
        default_factory=lambda fields: "normalized_sum" if _has_no_bottleneck(fields) else "mean"
    )
    """How two tags are merged. The default is `mean` with a bottleneck, and the paper's `ME` and `MX` are accepted."""
    setting: Literal[
        "basic",
        "hi",
        "fasttext",
        "noimgnorm",
        "hi_fasttext",
        "hi_noimgnorm",
        "fasttext_noimgnorm",
        "hi_fasttext_noimgnorm",
    ] = "basic"
    """Any of the head-initial bias (+HI), fastText vectors (+FastText) and unnormalised images (-IN)."""
    margin: NonNegativeFloat = 0.2
    """The margin of the hinge and of the reward."""
    hi_weight: NonNegativeFloat = 20.0
    """The weight lambda of the head-initial bias, in the settings with +HI."""
    tau: NonNegativeFloat = 20.0
    """The weight of the right tag in MHI."""
    mhi_form: Literal["release", "paper"] = "release"
    """The form of MHI. The paper divides it by 1 + tau; the released code does not, so its sampling is sharper."""
    scorer_hidden: Width = 128
    """The width of the hidden layer of the `mlp` score."""
    bottleneck_hidden: Width = 64
    """The width of the hidden layer that narrows an embedding to a tag."""

    @field_validator(*_OTHER_SPELLINGS, mode="before")
    @classmethod
    def _respell(cls, value: object, info: Any) -> object:
        if not isinstance(value, str):
            return value
        return _OTHER_SPELLINGS[info.field_name].get(value.lower(), value.lower())

    @property
    def has_bottleneck(self) -> bool:
        return self.dim != self.embedding_size

    @property
    def is_original(self) -> bool:
        return not self.has_bottleneck and self.score == "mlp" and self.combine == "normalized_sum"

    @property
    def head_initial(self) -> float:
        return self.hi_weight if self.setting.startswith("hi") else 0.0

    @property
    def normalizes_images(self) -> bool:
        return "noimgnorm" not in self.setting

    @property
    def uses_word_vectors(self) -> bool:
        return "fasttext" in self.setting

    @property
    def tag_width(self) -> int | None:
        return self.dim

    @property
    def trains_together(self) -> bool:
        return self.is_original or (self.has_bottleneck and self.score != "mlp" and self.combine != "normalized_sum")

    @property
    def name(self) -> str:
        variant = "original" if self.is_original else f"{self.dim}_{self.score}_{self.combine}"
        return f"{variant}_{self.setting}"

    @property
    def display_name(self) -> str:
        combine = {"mean": "ME", "max": "MX", "normalized_sum": "sum"}[self.combine]
        variant = "VG-NSL" if self.is_original else f"{self.dim}, {self.score.upper()}, {combine}"
        additions = {"hi": " +HI", "fasttext": " +FastText", "noimgnorm": " -IN", "basic": ""}
        return variant + "".join(additions[part] for part in self.setting.split("_"))

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        if self.score in ("m", "mhi") and self.dim != 1:
            return (
                f"score={self.score} ({self.score.upper()}) averages two numbers, so it needs dim=1, "
                f"not dim={self.dim}. Use score=ws, or exclude this combination"
            )
        if inputs and not inputs.image_size:
            return "VG-NSL needs image features, and this data has " + (
                "part images instead" if inputs.part_types else "none"
            )
        if inputs and inputs.word_vectors is not None and inputs.word_vectors.shape[1] >= self.embedding_size:
            return (
                f"the word vectors have {inputs.word_vectors.shape[1]} columns, which leaves none of "
                f"embedding_size={self.embedding_size} to train"
            )
        return None

    @property
    def gpu_share(self) -> float:
        return 0  # its steps are tiny, and compiled for the CPU

    def build(self, inputs: Inputs) -> "Model":
        from models.vgnsl.model import VGNSL

        return VGNSL(self, inputs)

    def load_parser(self, weights: Mapping[str, "Tensor"], inputs: Inputs) -> "Parser":
        from models.vgnsl.parser import GreedyParser

        return GreedyParser.from_weights(self, weights)
