"""The inside pass of a low-rank PCFG (Yang, Zhao and Tu 2021), run in the space of its ranks (Yang, Liu and Tu 2022).

With p(A -> B C) = sum over k of U[A, k] L[B, k] R[C, k], a span needs only two vectors over k: its weights as a left
child and as a right one. That costs n^3 r + n^2 r^2 for a sentence of n words, however many symbols there are.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float, Int
from torch import Tensor

from models.jit import compiles_for
from models.structs.charts import as_square, whole_spans
from models.structs.log_chart import IMPOSSIBLE


@dataclass(frozen=True)
class LowRankRules:
    """A grammar's binary rules and root, as probabilities, with its nonterminals summed out."""

    leaves: Float[Tensor, "preterminal 2*rank"]
    """From a word's preterminal to its weights as a left child, and then as a right one."""
    phrases: Float[Tensor, "rank 2*rank"]
    """From the rank at which a span was split, to the same."""
    root: Float[Tensor, " rank"]

    @classmethod
    def of(
        cls,
        root: Float[Tensor, " nonterminal"],
        parents: Float[Tensor, "nonterminal rank"] | None,
        children: Float[Tensor, "symbol 2*rank"],
    ) -> "LowRankRules":
        """Take U, and L beside R, with the nonterminals first. A simple PCFG's U is the identity, given as None."""
        phrases, leaves = children.tensor_split([len(root)])
        return cls(leaves, phrases, root) if parents is None else cls(leaves, parents.T @ phrases, root @ parents)

    def map(self, change: Callable[[Tensor], Tensor]) -> "LowRankRules":
        return LowRankRules(change(self.leaves), change(self.phrases), change(self.root))


@dataclass(frozen=True)
class LowRankPotentials:
    rules: LowRankRules
    emission: Float[Tensor, "word preterminal"]
    """The log probability that each preterminal emits each of the batch's distinct words."""
    words: Int[Tensor, "batch item"]
    """The row of `emission` for each position. Padding is ignored."""
    lengths: Int[Tensor, " batch"]
    span_bonus: Float[Tensor, "batch first last"] | None = None
    """What a tree's log score gains for each span that it has. No gradient is taken of it."""

    def as_children(self) -> tuple[Float[Tensor, "word 2*rank"], Float[Tensor, "word 1"]]:
        """Return each word's weights as a child, and the log of the scale that they were divided by."""
        scales = self.emission.detach().amax(1, keepdim=True)
        return (self.emission - scales).exp() @ self.rules.leaves, scales

    def double(self) -> "LowRankPotentials":
        return replace(self, rules=self.rules.map(Tensor.double), emission=self.emission.double())


def safe_log(probabilities: Tensor) -> Tensor:
    return probabilities.clamp_min(torch.finfo(probabilities.dtype).tiny).log()


def _plain(potentials: LowRankPotentials) -> tuple[Tensor, list[Tensor]]:
    """Return log Z, and each span's log weight at each rank, by width from 2."""
    weights, scales = potentials.as_children()
    items = potentials.words.shape[1]
    rank = len(potentials.rules.root)
    bonus = potentials.span_bonus
    children = {1: (safe_log(weights) + scales)[potentials.words].split(rank, 2)}
    cells = []
    for width in range(2, items + 1):
        starts = items - width + 1
        splits = [children[left][0][:, :starts] + children[width - left][1][:, left:] for left in range(1, width)]
        cell = torch.stack(splits).logsumexp(0).clamp_min(IMPOSSIBLE)
        cells.append(cell if bonus is None else cell + bonus.diagonal(width - 1, 1, 2)[..., None])
        peak = cells[-1].detach().amax(2, keepdim=True)
        children[width] = (safe_log((cells[-1] - peak).exp() @ potentials.rules.phrases) + peak).split(rank, 2)
    log_z = (whole_spans(cells, potentials.lengths) + safe_log(potentials.rules.root)).logsumexp(1)
    return log_z * (potentials.lengths > 1).to(log_z.device), cells


def log_partition(potentials: LowRankPotentials, *, plain: bool = False) -> Float[Tensor, " batch"]:
    """Return the log of the sum over each sentence's trees. A lone word has no tree, and gets 0.

    On a CPU with Numba it is the tuned pass, which has first derivatives only, unless that underflows.
    """
    if potentials.words.shape[1] < 2:
        potentials = replace(potentials, words=potentials.words.repeat(1, 2), span_bonus=None)
    if plain or not compiles_for(potentials.emission):
        return _plain(potentials)[0]
    from models.structs.low_rank_tuned import TunedChart

    chart = TunedChart(potentials)
    if chart.is_accurate:
        return chart.log_z()
    return _plain(potentials.double())[0].to(potentials.emission.dtype)


def span_marginals(potentials: LowRankPotentials, *, plain: bool = False) -> Float[Tensor, "batch first last"]:
    """Return the probability that each span of two words or more is a constituent."""
    if potentials.words.shape[1] < 2:
        return potentials.emission.new_zeros(len(potentials.lengths), 1, 1)
    if not plain and compiles_for(potentials.emission):
        from models.structs.low_rank_tuned import TunedChart

        chart = TunedChart(potentials)
        if chart.is_accurate:
            return chart.marginals()
        if potentials.emission.dtype != torch.float64:
            return span_marginals(potentials.double()).to(potentials.emission.dtype)
    with torch.enable_grad():
        exact = potentials.double()
        log_z, cells = _plain(replace(exact, emission=exact.emission.detach().requires_grad_()))
        return as_square(torch.autograd.grad(log_z.sum(), cells)).sum(3).to(potentials.emission.dtype)
