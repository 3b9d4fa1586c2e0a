from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt

from models.config import Inputs, ModelConfig, TrainSettings, Width

if TYPE_CHECKING:
    from models.api import Model

_Rate = Annotated[float, Field(ge=0, lt=1)]


class ONLSTMConfig(ModelConfig):
    """The settings of ON-LSTM. The default sizes and dropout rates are Shen et al.'s."""

    training: ClassVar[TrainSettings | None] = TrainSettings(
        batch_size=32, similar="words", learning_rate=2e-3, clip_norm=0.25, max_length=45
    )

    max_words: Annotated[int, Field(ge=5)] = 10_000
    word_size: Width = 400
    lstm_size: Width = 1150
    chunk_size: Width = 10
    layers: Annotated[int, Field(ge=1, le=8)] = 3
    parsing_layer: PositiveInt = 2
    input_dropout: _Rate = 0.5
    hidden_dropout: _Rate = 0.3
    output_dropout: _Rate = 0.45
    weight_dropout: _Rate = 0.45
    splitting: Literal["original", "unbiased"] = "original"
    """The tree decoder. The original one cannot give some trees, and is biased to the right (Dyer et al. 2019)."""

    @property
    def name(self) -> str:
        return "on_lstm" if self.splitting == "original" else "on_lstm_unbiased"

    @property
    def is_grounded(self) -> bool:
        return False

    @property
    def language_output(self) -> str:
        return "language" if self.splitting == "original" else self.splitting

    def settings_not_trained(self) -> Collection[str]:
        return ("splitting",)

    def as_trained(self) -> Self:
        return self.model_copy(update={"splitting": "original"})

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        if self.parsing_layer > self.layers:
            return f"parsing_layer={self.parsing_layer}, but layers={self.layers}"
        if self.word_size % self.chunk_size or self.lstm_size % self.chunk_size:
            return f"word_size and lstm_size must be multiples of chunk_size={self.chunk_size}"
        return None

    def build(self, inputs: Inputs) -> "Model":
        from models.onlstm.model import ONLSTM

        return ONLSTM(self, inputs)
