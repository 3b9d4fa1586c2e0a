from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveInt

from models.config import Inputs, ModelConfig, SelectionRule, TrainSettings, Width

if TYPE_CHECKING:
    from models.api import Model

_Rate = Annotated[float, Field(ge=0, lt=1)]


class ONLSTMConfig(ModelConfig):
    """ON-LSTM, a language model whose gates give trees. The default sizes and dropout rates are Shen et al.'s."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
    training: ClassVar[TrainSettings | None] = TrainSettings(
        batch_size=32, similar="words", learning_rate=2e-3, clip_norm=0.25, max_length=45
    )

    max_words: Annotated[int, Field(ge=5)] = 10_000
    """The vocabulary size. The commonest words of the training set are kept, and the rest read as unknown."""
    word_size: Width = 400
    """The width of a word's embedding."""
    lstm_size: Width = 1150
    """The width of each hidden layer."""
    chunk_size: Width = 10
    """The number of neurons that share a master gate."""
    layers: Annotated[int, Field(ge=1, le=8)] = 3
    """The number of LSTM layers."""
    parsing_layer: PositiveInt = 2
    """The layer whose gates give the trees, counting from 1."""
    input_dropout: _Rate = 0.5
    """The dropout rate of the embeddings."""
    hidden_dropout: _Rate = 0.3
    """The dropout rate between layers."""
    output_dropout: _Rate = 0.45
    """The dropout rate of the last layer's output."""
    weight_dropout: _Rate = 0.45
    """The dropout rate of the recurrent weights."""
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
