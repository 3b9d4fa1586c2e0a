"""Groups of settings that the grammars share. The defaults are those of VLGrammar's authors."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat

from models.config import PretrainedWords, Settings, TrainSettings, Width

Symbols = Annotated[int, Field(ge=1, le=256)]
Decoder = Literal["mbr", "viterbi"]

GRAMMAR_TRAINING = TrainSettings(batch_size=8, similar="words", beta1=0.75, clip_norm=3, max_length=45)


class GrammarSettings(Settings):
    latent_size: Annotated[int, Field(ge=0, le=1024)] = 64
    """The size of z. 0 gives a neural PCFG, whose rules are the same for every sequence."""
    symbol_size: Width = 256
    """The width of each symbol's embedding."""
    decoder: Decoder = "mbr"
    """`mbr` takes the tree with the most expected spans, and `viterbi` the likeliest derivation. A change decodes the
    stored weights again."""

    def with_other_decoders(self) -> list[Self]:
        return [self.model_copy(update={"decoder": other}) for other in get_args(Decoder) if other != self.decoder]


class LanguageSettings(GrammarSettings, PretrainedWords):
    nonterminals: Symbols = 20
    """The number of symbols for phrases."""
    preterminals: Symbols = 30
    """The number of symbols for single words."""
    max_words: Annotated[int, Field(ge=5)] = 10_000
    """The vocabulary size. The commonest words of the training set are kept, and the rest read as unknown."""
    word_size: Width = 512
    """The width of a word's embedding, in the posterior and the span encoder."""
    lstm_size: Width = 512
    """The width of the BiLSTMs of the posterior and the span encoder."""
    span_lstm: Literal["once", "per_span"] = "once"
    """How often the span encoder's BiLSTM runs: once, as in Eq. 12, or on every span, as in the released code."""


class JointSettings(Settings):
    joint_size: Width = 128
    """The width of the space in which text and images are matched."""
    margin: NonNegativeFloat = 0.2
    """The margin of the hinge between matching and other pairs."""


class AlignmentSettings(JointSettings):
    later_settings: ClassVar[tuple[str, ...]] = ("negatives",)

    negatives: Literal["sum", "mean"] = "sum"
    """Sum the hinges of a batch's other items, as in Eq. 16, or average them, as in the released code."""
    contrastive_weight: NonNegativeFloat = 0.01
    """The weight of the alignment's loss beside the grammar's."""
    aligned_spans: Literal["all", "short"] = "all"
    """The spans to align: all, as in Eq. 15, or the 2n shortest of a sequence of n, as in the released code."""
