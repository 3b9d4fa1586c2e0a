"""The input of every dynamic program: a batch of sequences, each with its grammar."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from jaxtyping import Bool, Float, Int
from torch import Tensor

from models.nn.layers import real_positions


@dataclass(frozen=True)
class Potentials:
    """The rules' log probabilities. Nonterminals come first among symbols. A batch's shared grammar has one row."""

    root: Float[Tensor, "#batch nonterminal"]
    binary: Float[Tensor, "#batch nonterminal symbol symbol"]
    emission: Float[Tensor, "batch item preterminal"]
    """The log probability that each preterminal emits the item at each position. Padding is ignored."""
    lengths: Int[Tensor, " batch"]
    span_bonus: Float[Tensor, "batch first last"] | None = None
    """What a tree's log score gains for each span that it has. No gradient is taken of it."""

    @property
    def nonterminals(self) -> int:
        return self.root.shape[1]

    @property
    def items(self) -> int:
        return self.emission.shape[1]

    def real(self) -> Bool[Tensor, "batch item"]:
        return real_positions(self.lengths, self.emission)

    def leaves(self) -> Float[Tensor, "batch item preterminal"]:
        return self.emission.masked_fill(~self.real()[..., None], 0)

    def map(self, change: Callable[[Tensor], Tensor]) -> "Potentials":
        return replace(self, root=change(self.root), binary=change(self.binary), emission=change(self.emission))

    def with_bonus(self, scores: Float[Tensor, "batch start label"]) -> Float[Tensor, "batch start label"]:
        """Add the bonus to the log scores of all the spans of one width."""
        if self.span_bonus is None or self.span_bonus.shape[1] < 2:
            return scores
        return scores + self.span_bonus.diagonal(self.items - scores.shape[1], 1, 2)[..., None]

    def blocks(self, table: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Split binary rules by the kinds of their children: phrase phrase, phrase leaf, leaf phrase, leaf leaf."""
        sizes = [self.nonterminals, self.emission.shape[2]]
        phrases, phrase_leaf, leaf_phrase, two_leaves = (
            block for half in table.split(sizes, 2) for block in half.split(sizes, 3)
        )
        return phrases, phrase_leaf, leaf_phrase, two_leaves
