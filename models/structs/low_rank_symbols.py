"""A low-rank PCFG with its nonterminals kept: labels, labelled marginals and samples.

`low_rank.py` sums the nonterminals out, which is quicker wherever no label is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor

from data_pipelines.brackets import Span
from models.nn.layers import real_positions
from models.structs.charts import as_square, whole_spans
from models.structs.derivations import Derivation
from models.structs.generation import draw
from models.structs.low_rank import LowRankRules, safe_log


@dataclass(frozen=True)
class LowRankGrammar:
    """The probabilities in p(A -> B C) = sum over k of parents[A, k] left[B, k] right[C, k]."""

    root: Float[Tensor, " nonterminal"]
    parents: Float[Tensor, "nonterminal rank"] | None
    """None stands for the identity, as in a simple PCFG."""
    children: Float[Tensor, "symbol 2*rank"]
    """`left` beside `right`. Nonterminals come first among symbols."""

    def rules(self) -> LowRankRules:
        return LowRankRules.of(self.root, self.parents, self.children)

    def of_ranks(self, weights: Float[Tensor, "*span rank"]) -> Float[Tensor, "*span nonterminal"]:
        return weights if self.parents is None else weights @ self.parents.T

    def to_ranks(self, weights: Float[Tensor, "*span nonterminal"]) -> Float[Tensor, "*span rank"]:
        return weights if self.parents is None else weights @ self.parents

    def binary(self) -> Float[Tensor, "nonterminal symbol symbol"]:
        """Write every rule out, as log probabilities. That is slow for a grammar with many symbols."""
        left, right = self.children.chunk(2, 1)
        return safe_log(self.of_ranks(left[:, None] * right[None])).permute(2, 0, 1)

    def draw_children(self, parent: int) -> tuple[int, int]:
        rank = parent if self.parents is None else draw(self.parents[parent])
        left, right = self.children.chunk(2, 1)
        return draw(left[:, rank]), draw(right[:, rank])


@dataclass(frozen=True)
class FactoredPotentials:
    """A low-rank grammar and a batch's words, with the log probabilities that `Potentials` has."""

    grammar: LowRankGrammar
    emission: Float[Tensor, "batch item preterminal"]

    @property
    def root(self) -> Float[Tensor, "1 nonterminal"]:
        return safe_log(self.grammar.root)[None]

    @property
    def binary(self) -> Float[Tensor, "1 nonterminal symbol symbol"]:
        return self.grammar.binary()[None]


def _as_children(scores: Tensor, table: Tensor) -> tuple[Tensor, ...]:
    """From the log weights of some symbols over a span, to its log weights as a left child and as a right one."""
    peak = scores.detach().amax(-1, keepdim=True)
    return (safe_log((scores - peak).exp() @ table) + peak).chunk(2, -1)


def labelled_inside(
    grammar: LowRankGrammar,
    emission: Float[Tensor, "batch item preterminal"],
    lengths: Int[Tensor, " batch"],
    span_bonus: Float[Tensor, "batch first last"] | None = None,
) -> tuple[Float[Tensor, " batch"], Float[Tensor, "batch first last nonterminal"]]:
    """Return log Z, and the probability of each span with each label. A gradient flows through both."""
    batch, items, _ = emission.shape
    if items < 2:
        return 0 * emission.sum((1, 2)), emission.new_zeros(batch, items, items, len(grammar.root))
    phrases, leaves = grammar.children.tensor_split([len(grammar.root)])
    children = {1: _as_children(emission.masked_fill(~real_positions(lengths, emission)[..., None], 0), leaves)}
    cells = []
    for width in range(2, items + 1):
        starts = items - width + 1
        splits = [children[left][0][:, :starts] + children[width - left][1][:, left:] for left in range(1, width)]
        by_rank = torch.stack(splits).logsumexp(0)
        peak = by_rank.detach().amax(2, keepdim=True)
        cell = safe_log(grammar.of_ranks((by_rank - peak).exp())) + peak
        if span_bonus is not None:
            cell = cell + span_bonus.diagonal(width - 1, 1, 2)[..., None]
        cells.append(cell)
        children[width] = _as_children(cell, phrases)
    has_tree = (lengths > 1).to(emission.device)
    log_z = (whole_spans(cells, lengths) + safe_log(grammar.root)).logsumexp(1) * has_tree
    return log_z, as_square(torch.autograd.grad(log_z.sum(), cells, create_graph=True))


def _scaled(weights: Tensor) -> Tensor:
    return weights / weights.sum().clamp_min(torch.finfo(weights.dtype).tiny)


def label_tree(
    grammar: LowRankGrammar, emission: Float[Tensor, "item preterminal"], spans: Sequence[Span]
) -> Derivation:
    """Give each node of a binary tree the symbol that is likeliest there, given the words and the tree."""
    nonterminals = len(grammar.root)
    phrases, leaves = grammar.children.tensor_split([nonterminals])
    words = [(place, place + 1) for place in range(len(emission))]
    inside = dict(zip(words, emission.softmax(1), strict=True))
    top_down = sorted([*words, *spans], key=lambda span: (span[0], -span[1]))
    # A node's left child follows it in that order.
    children = {node: (left, (left[1], node[1])) for node, left in pairwise(top_down) if node not in inside}

    def table(node: Span, side: int) -> Tensor:
        return (phrases if node in children else leaves).chunk(2, 1)[side]

    for node, (left, right) in reversed(children.items()):
        inside[node] = _scaled(grammar.of_ranks((inside[left] @ table(left, 0)) * (inside[right] @ table(right, 1))))
    outside = {top_down[0]: grammar.root if children else torch.ones_like(emission[0])}
    for node, (left, right) in children.items():
        ranks = grammar.to_ranks(outside[node])
        outside[left] = _scaled(table(left, 0) @ (ranks * (inside[right] @ table(right, 1))))
        outside[right] = _scaled(table(right, 1) @ (ranks * (inside[left] @ table(left, 0))))
    return [
        (*node, int((inside[node] * outside[node]).argmax()) + (0 if node in children else nonterminals))
        for node in reversed(top_down)
    ]
