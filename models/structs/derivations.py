"""Labelled trees of given sequences, read from a chart top down: the best one, or a draw from the posterior."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from models.jit import compiles_for
from models.structs.charts import whole_spans
from models.structs.log_chart import IMPOSSIBLE, log_chart
from models.structs.potentials import Potentials

Derivation = list[tuple[int, int, int]]
"""The start, end and symbol of each node, leaves included."""

# Scores are rounded to a grid on which sums are exact, so derivations with the same rules tie in any batch.
_RESOLUTION = 2**24


def _trace(
    potentials: Potentials, fill: Callable[[Potentials], list[Tensor]], choose: Callable[[Tensor], Tensor]
) -> list[Derivation]:
    batch, items, preterminals = potentials.emission.shape
    nonterminals = potentials.nonterminals
    lengths = potentials.lengths.to(potentials.emission.device)
    symbols = nonterminals + preterminals
    rules = potentials.binary.expand(batch, -1, -1, -1)
    # `chart` and `labels` are indexed by sequence, start and width.
    chart = potentials.emission.new_full((batch, items, items + 1, symbols), IMPOSSIBLE)
    labels = torch.full(chart.shape[:3], -1, device=chart.device)
    chart[:, :, 1, nonterminals:] = potentials.leaves()
    tops = chart[:, 0, 1].clone()
    if items > 1:
        cells = fill(potentials)
        for width, width_cells in enumerate(cells, start=2):
            chart[:, : items - width + 1, width, :nonterminals] = width_cells
        roots = pad(whole_spans(cells, potentials.lengths) + potentials.root, (0, preterminals), value=IMPOSSIBLE)
        tops = torch.where(lengths[:, None] > 1, roots, tops)
    labels[torch.arange(batch), 0, lengths] = choose(tops)
    for width in range(items, 1, -1):
        row, start = (labels[:, :, width] >= 0).nonzero(as_tuple=True)
        splits = torch.arange(1, width, device=chart.device)
        left = chart[row[:, None], start[:, None], splits]
        right = chart[row[:, None], start[:, None] + splits, width - splits]
        scores = left[..., :, None] + right[..., None, :] + rules[row, labels[row, start, width]][:, None]
        choice = choose(scores.flatten(1))
        split = choice // symbols**2 + 1
        labels[row, start, split] = choice // symbols % symbols
        labels[row, start + split, width - split] = choice % symbols
    derivations: list[Derivation] = [[] for _ in range(batch)]
    is_node = labels >= 0
    for (sequence, first, size), symbol in zip(is_node.nonzero().tolist(), labels[is_node].tolist(), strict=True):
        derivations[sequence].append((first, first + size, symbol))
    return derivations


@torch.no_grad()
def viterbi(potentials: Potentials, *, plain: bool = False) -> list[Derivation]:
    """Return the most probable derivation of each sequence."""
    rounded = potentials.map(lambda values: (values.double() * _RESOLUTION).round() / _RESOLUTION)
    choose = partial(torch.argmax, dim=1)
    if plain or rounded.span_bonus is not None or not compiles_for(rounded.emission):
        return _trace(rounded, partial(log_chart, reduce=torch.amax), choose)
    from models.structs.viterbi_tuned import best_chart

    return _trace(rounded, best_chart, choose)


@torch.no_grad()
def sample_derivations(potentials: Potentials) -> list[Derivation]:
    """Sample a derivation of each sequence from its posterior, using torch's global random stream."""
    fill = partial(log_chart, reduce=torch.logsumexp)
    return _trace(potentials, fill, lambda scores: scores.softmax(1).multinomial(1)[:, 0])


def with_labels(nodes: Derivation, nonterminals: int) -> list[tuple[int, int, str]]:
    """Name the symbols: NT1, NT2 and so on, and then T1, T2 and so on for the preterminals."""
    return [
        (start, end, f"NT{symbol + 1}" if symbol < nonterminals else f"T{symbol - nonterminals + 1}")
        for start, end, symbol in nodes
    ]
