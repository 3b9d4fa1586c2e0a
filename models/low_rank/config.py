from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field

from models.config import Inputs, ModelConfig, PretrainedWords, SelectionRule, TrainSettings, Width

if TYPE_CHECKING:
    from models.api import Model

_Symbols = Annotated[int, Field(ge=1, le=20_000)]


class LowRankConfig(PretrainedWords, ModelConfig):
    """A low-rank PCFG. The defaults are the smallest of TN-PCFG's published sizes."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
    training: ClassVar[TrainSettings | None] = TrainSettings(
        batch_size=16, similar="words", learning_rate=2e-3, beta1=0.75, clip_norm=3, max_length=40
    )

    nonterminals: _Symbols = 250
    """The number of symbols for phrases."""
    preterminals: _Symbols = 500
    """The number of symbols for single words."""
    rank: Width = 500
    """The number of independent choices of two children that the binary rules mix."""
    simple: bool = False
    """Give each nonterminal a rank of its own, so that it draws its two children independently. `rank` is not read."""
    symbol_size: Width = 256
    """The width of each symbol's embedding."""
    normalised: bool = False
    """Start the symbols far apart and normalise each hidden layer, so that a short run uses more of its symbols."""
    max_words: Annotated[int, Field(ge=5)] = 10_000
    """The vocabulary size. The commonest words of the training set are kept, and the rest read as unknown."""

    @property
    def name(self) -> str:
        return "simple_pcfg" if self.simple else "low_rank_pcfg"

    @property
    def is_grounded(self) -> bool:
        return False

    @property
    def is_teachable(self) -> bool:
        return True

    def settings_not_trained(self) -> Collection[str]:
        return ("rank",) if self.simple else ()

    def as_trained(self) -> Self:
        return self.model_copy(update={"rank": self.nonterminals}) if self.simple else self

    def build(self, inputs: Inputs) -> "Model":
        from models.low_rank.model import LowRankPCFG

        return LowRankPCFG(self.as_trained(), inputs)
