"""A grammar of words or of parts, with the span encoder that aligns it: its loss, and its parses."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.brackets import Brackets, Span
from models.pcfg.rules import Rules
from models.pcfg.settings import Decoder
from models.pcfg.spans import expected_direction, shortest_spans
from models.structs.derivations import Derivation, viterbi
from models.structs.inside import inside
from models.structs.mbr import best_trees
from models.structs.potentials import Potentials

Padded = Callable[[NDArray[np.int64]], Tensor]
"""Gives the tokens, or the part features, of some rows."""

_MOST_ROWS, _MOST_CELLS = 32, 32 * 24**2
_MOST_RULES = 1 << 20


class Fit(NamedTuple):
    negative_elbo: Float[Tensor, ""]
    divergence: Float[Tensor, ""]
    vectors: Float[Tensor, "batch joint"]
    """With no columns if there is no span encoder."""


class Decoded(NamedTuple):
    trees: Brackets
    vectors: NDArray[np.float32]


def _similar_rows(lengths: NDArray[np.int64], most: int) -> Iterator[NDArray[np.int64]]:
    order = (-lengths).argsort(kind="stable")
    while len(order):
        rows, order = np.split(order, [np.clip(_MOST_CELLS // lengths[order[0]] ** 2, 1, most)])
        yield rows


class Modality(nn.Module):
    def __init__(self, grammar: nn.Module, spans: nn.Module | None, *, decoder: Decoder, short_spans: bool) -> None:
        super().__init__()
        self.grammar, self.spans, self._decoder, self._short_spans = grammar, spans, decoder, short_spans

    def _vectors(self, inputs: Tensor, lengths: Tensor, marginals: Tensor) -> Tensor:
        assert self.spans
        if inputs.shape[1] == 1:  # a chart has at least two items
            inputs = torch.cat([inputs, inputs], 1)
        weights = marginals.sum(3)
        if self._short_spans:
            weights = weights * shortest_spans(lengths, weights.shape[1]).to(weights.device)
        return expected_direction(self.spans(inputs, lengths, marginals), weights)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Fit:
        """Eq. 7 or Eq. 10, as a mean over the batch, and the sequences' halves of Eq. 15."""
        potentials, divergence = self.grammar(inputs, lengths)
        chart = inside(potentials)
        vectors = chart.log_z.new_empty(len(lengths), 0)
        if self.spans:
            vectors = self._vectors(inputs, lengths, chart.marginals(differentiable=True))
        return Fit((divergence - chart.log_z).mean(), divergence.mean(), vectors)

    def _exactly(
        self, padded: Padded, lengths: NDArray[np.int64]
    ) -> Iterator[tuple["Modality", NDArray[np.int64], Tensor, Potentials]]:
        """In double precision, so that the rounding that batch mates cause is too small to change a tree."""
        twin, device = deepcopy(self).double().eval(), next(self.parameters()).device
        rules = next(module for module in self.modules() if isinstance(module, Rules))
        # A CPU is faster while the rule tables fit in its cache.
        fitting = _MOST_RULES // rules.own_size if device.type == "cpu" else _MOST_ROWS
        for rows in _similar_rows(lengths, min(max(fitting, 1), _MOST_ROWS)):
            inputs = padded(rows).to(device)
            inputs = inputs.double() if inputs.is_floating_point() else inputs
            yield twin, rows, inputs, twin.grammar(inputs, torch.from_numpy(lengths[rows]))[0]

    @torch.no_grad()
    def decode(self, padded: Padded, lengths: NDArray[np.int64], *, align: bool = False) -> Decoded:
        """z is at its mean. Unless `align` is set, there are no vectors."""
        trees: dict[int, list[Span]] = {}
        vectors: dict[int, NDArray[np.float32]] = {}
        for twin, rows, inputs, potentials in self._exactly(padded, lengths):
            if self._decoder == "mbr" or align:
                marginals = inside(potentials).marginals()
            if self._decoder == "mbr":
                found = best_trees(marginals.sum(3).cpu().numpy(), lengths[rows])
            else:
                found = [[(start, end) for start, end, _ in nodes] for nodes in viterbi(potentials)]
            trees.update(zip(rows.tolist(), found, strict=True))
            if align:
                own = twin._vectors(inputs, potentials.lengths, marginals).float().cpu().numpy()
                vectors.update(zip(rows.tolist(), own, strict=True))
        in_order = Brackets.from_spans(lengths, (trees[row] for row in sorted(trees)))
        return Decoded(in_order, np.array([vectors[row] for row in sorted(vectors)], dtype=np.float32))

    @torch.no_grad()
    def derivations(self, padded: Padded, lengths: NDArray[np.int64]) -> list[Derivation]:
        found: dict[int, Derivation] = {}
        for _, rows, _, potentials in self._exactly(padded, lengths):
            found.update(zip(rows.tolist(), viterbi(potentials), strict=True))
        return [found[row] for row in sorted(found)]
