from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple

from pydantic import Field

from models.config import Inputs, ModelConfig, PretrainedWords, SelectionRule, TrainSettings, Width
from models.low_rank.config import LowRankConfig

if TYPE_CHECKING:
    from models.api import Model

_Count = Annotated[int, Field(ge=0, le=32)]
_Symbols = Annotated[int, Field(ge=1, le=512)]


class GrammarKind(NamedTuple):
    """One grammar of an ensemble."""

    sizes: LowRankConfig
    reads_segments: bool
    teacher: int
    """Its teacher's place among the row's teachers, counted round and round."""
    focus: float
    """Its share of `train.focus`."""


class EnsembleConfig(PretrainedWords, ModelConfig):
    """Small low-rank PCFGs that start from word classes, and parse by the mean of their span marginals."""

    default_selection: ClassVar[SelectionRule] = "likelihood"
    training: ClassVar[TrainSettings | None] = TrainSettings(
        batch_size=32,
        similar="words",
        learning_rate=0.005,
        beta1=0.75,
        clip_norm=0.3,
        max_length=30,
        focus=1,
        steps=400,
        cool_down=0.33,
    )

    sentence_grammars: Annotated[int, Field(ge=1, le=32)] = 4
    """The number of grammars of whole sentences. They take the row's teachers in turn."""
    segment_grammars: _Count = 2
    """The number of grammars of the stretches between punctuation. They take the row's teachers in turn."""
    loose_grammars: _Count = 2
    """The number of further grammars of such stretches, with half the sizes, half the focus and the last teacher."""
    nonterminals: _Symbols = 32
    """The number of symbols for phrases, in each grammar."""
    preterminals: _Symbols = 64
    """The number of symbols for single words. Each starts as a word class."""
    rank: Width = 64
    """The number of independent choices of two children that the binary rules mix."""
    symbol_size: Width = 64
    """The width of each symbol's embedding."""
    word_classes: bool = True
    """Whether the preterminals start as word classes, which also help to parse."""
    max_words: Annotated[int, Field(ge=5)] = 4000
    """The commonest words of the training set are kept, and the rest are read by their spelling."""
    final_focus: Annotated[float, Field(ge=0, le=1)] = 0.5
    """In each epoch, the focus fades to this share of `train.focus`."""

    @property
    def name(self) -> str:
        return "pcfg_ensemble"

    @property
    def is_grounded(self) -> bool:
        return False

    @property
    def is_teachable(self) -> bool:
        return True

    def _sizes(self, divisor: int) -> LowRankConfig:
        return LowRankConfig(
            nonterminals=max(1, self.nonterminals // divisor),
            preterminals=self.preterminals,
            rank=max(1, self.rank // divisor),
            symbol_size=max(1, self.symbol_size // divisor),
            normalised=True,
        )

    def grammars(self) -> list[GrammarKind]:
        full = self._sizes(1)
        return [
            *(GrammarKind(full, False, teacher, 1) for teacher in range(self.sentence_grammars)),
            *(GrammarKind(full, True, teacher, 1) for teacher in range(self.segment_grammars)),
            *(GrammarKind(self._sizes(2), True, -1, 0.5) for _ in range(self.loose_grammars)),
        ]

    @property
    def gpu_share(self) -> float:
        return 0  # its grammars are small, and their loops are compiled for the CPU

    def build(self, inputs: Inputs) -> "Model":
        from models.ensemble.model import EnsemblePCFG

        return EnsemblePCFG(self, inputs)
