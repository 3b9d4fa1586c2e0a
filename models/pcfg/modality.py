"""A grammar of words or of parts, with the span encoder that aligns it: its loss, and its parses."""

from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import replace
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
from models.structs.mbr import CLEAR_LEAD, best_trees, best_trees_and_leads
from models.structs.potentials import Potentials

Padded = Callable[[NDArray[np.int64]], Tensor | tuple[Tensor, Tensor]]
"""A function from row numbers to those rows' padded tokens or part features, and any features of the whole rows."""

_MAX_ROWS = 32
_MAX_CELLS = 32 * 24**2
_MAX_RULE_BYTES = 8 << 20
_PROBE_ROWS = 128
_MIN_CLEAR_SHARE = 0.25


class Fit(NamedTuple):
    negative_elbo: Float[Tensor, ""]
    divergence: Float[Tensor, ""]
    vectors: Float[Tensor, "batch joint"]
    """Each sequence's vector in the joint space. It has no columns if there is no span encoder."""


class Decoded(NamedTuple):
    trees: Brackets
    vectors: NDArray[np.float32]


class _ScoredBatch(NamedTuple):
    modality: "Modality"
    rows: NDArray[np.int64]
    inputs: Tensor
    potentials: Potentials
    divergence: Tensor


def _batches_by_length(
    lengths: NDArray[np.int64], skipped: Collection[int], max_rows: int
) -> Iterator[NDArray[np.int64]]:
    order = (-lengths).argsort(kind="stable")
    order = order[~np.isin(order, list(skipped))]
    while len(order):
        rows, order = np.split(order, [np.clip(_MAX_CELLS // lengths[order[0]] ** 2, 1, max_rows)])
        yield rows


class Modality(nn.Module):
    def __init__(self, grammar: nn.Module, spans: nn.Module | None, *, decoder: Decoder, short_spans: bool) -> None:
        super().__init__()
        self.grammar = grammar
        self.spans = spans
        self._decoder = decoder
        self._short_spans = short_spans

    def _vectors(self, inputs: Tensor, lengths: Tensor, marginals: Tensor) -> Tensor:
        assert self.spans
        if inputs.shape[1] == 1:  # a chart has at least two items
            inputs = torch.cat([inputs, inputs], 1)
        weights = marginals.sum(3)
        if self._short_spans:
            weights = weights * shortest_spans(lengths, weights.shape[1]).to(weights.device)
        return expected_direction(self.spans(inputs, lengths, marginals), weights)

    def forward(self, inputs: Tensor, lengths: Tensor, *features: Tensor, span_bonus: Tensor | None = None) -> Fit:
        """Return the batch's mean loss (Eq. 7 or Eq. 10), its mean KL term, and each sequence's vector for Eq. 15."""
        potentials, divergence = self.grammar(inputs, lengths, *features)
        chart = inside(replace(potentials, span_bonus=span_bonus), second_order=self.spans is not None)
        vectors = chart.log_z.new_empty(len(lengths), 0)
        if self.spans:
            vectors = self._vectors(inputs, lengths, chart.marginals(differentiable=True))
        return Fit((divergence - chart.log_z).mean(), divergence.mean(), vectors)

    @property
    def _device(self) -> torch.device:
        return next(self.parameters()).device

    def _batches(
        self, padded: Padded, lengths: NDArray[np.int64], dtype: torch.dtype, skipped: Collection[int] = ()
    ) -> Iterator[_ScoredBatch]:
        """Yield the potentials of the rows not in `skipped`, in batches of similar length, computed in `dtype`.

        In double precision, the rounding that depends on the rest of the batch is too small to change a tree.
        """
        if len(skipped) == len(lengths):
            return
        ready = not self.training and next(self.parameters()).dtype == dtype
        modality = self if ready else deepcopy(self).to(dtype).eval()
        rules = next(module for module in self.modules() if isinstance(module, Rules))
        # A CPU is faster while the rule tables fit in its cache.
        fitting = _MAX_RULE_BYTES // (rules.own_size * dtype.itemsize) if self._device.type == "cpu" else _MAX_ROWS
        for rows in _batches_by_length(lengths, skipped, min(max(fitting, 1), _MAX_ROWS)):
            given = padded(rows)
            parts = given if isinstance(given, tuple) else (given,)
            inputs, *features = (part.to(self._device, dtype if part.is_floating_point() else None) for part in parts)
            scored = modality.grammar(inputs, torch.from_numpy(lengths[rows]), *features)
            yield _ScoredBatch(modality, rows, inputs, *scored)

    def _clear_trees(self, padded: Padded, lengths: NDArray[np.int64]) -> dict[int, list[Span]]:
        """Return, by row, the MBR trees that lead by so much in single precision that double would find them too."""
        trees = {}
        tried = 0
        for _, rows, _, potentials, _ in self._batches(padded, lengths, torch.float32):
            trees_and_leads = best_trees_and_leads(inside(potentials).marginals().sum(3).numpy(), lengths[rows])
            for row, (spans, lead) in zip(rows.tolist(), trees_and_leads, strict=True):
                if lead > CLEAR_LEAD * lengths[row]:
                    trees[row] = spans
            tried += len(rows)
            if tried >= _PROBE_ROWS and len(trees) < _MIN_CLEAR_SHARE * tried:  # as in an untrained grammar
                break
        return trees

    @torch.no_grad()
    def decode(self, padded: Padded, lengths: NDArray[np.int64], *, align: bool = False) -> Decoded:
        """Return each sequence's tree, with z at its mean, and, if `align` is set, its vector in the joint space."""
        # Single precision is tried first only on a CPU, since on a GPU it may be TF32.
        single_first = self._decoder == "mbr" and not align and self._device.type == "cpu"
        trees = self._clear_trees(padded, lengths) if single_first else {}
        vectors: dict[int, NDArray[np.float32]] = {}
        for modality, rows, inputs, potentials, _ in self._batches(padded, lengths, torch.float64, set(trees)):
            if self._decoder == "mbr" or align:
                marginals = inside(potentials).marginals()
            if self._decoder == "mbr":
                batch_trees = best_trees(marginals.sum(3).cpu().numpy(), lengths[rows])
            else:
                batch_trees = [[(start, end) for start, end, _ in nodes] for nodes in viterbi(potentials)]
            trees.update(zip(rows.tolist(), batch_trees, strict=True))
            if align:
                batch_vectors = modality._vectors(inputs, potentials.lengths, marginals).float().cpu().numpy()
                vectors.update(zip(rows.tolist(), batch_vectors, strict=True))
        in_order = Brackets.from_spans(lengths, (trees[row] for row in sorted(trees)))
        return Decoded(in_order, np.array([vectors[row] for row in sorted(vectors)], dtype=np.float32))

    @torch.no_grad()
    def log_likelihood(self, padded: Padded, lengths: NDArray[np.int64]) -> float:
        """Return the total log likelihood: exact for a neural PCFG, and Eq. 7 with z at its mean for a compound one."""
        batches = self._batches(padded, lengths, torch.float32)
        return sum(float((inside(batch.potentials).log_z - batch.divergence).sum()) for batch in batches)

    @torch.no_grad()
    def posteriors(self, padded: Padded, lengths: NDArray[np.int64]) -> list[tuple[float, NDArray[np.float64]]]:
        """Return each sequence's log probability and the marginals of its spans, with z at its mean."""
        by_row = {}
        for _, rows, _, potentials, _ in self._batches(padded, lengths, torch.float64):
            chart = inside(potentials)
            for row, log_z, spans in zip(
                rows, chart.log_z.tolist(), chart.marginals().sum(3).cpu().numpy(), strict=True
            ):
                by_row[row] = log_z, spans[: lengths[row], : lengths[row]]
        return [by_row[row] for row in sorted(by_row)]

    @torch.no_grad()
    def derivations(self, padded: Padded, lengths: NDArray[np.int64]) -> list[Derivation]:
        by_row: dict[int, Derivation] = {}
        for _, rows, _, potentials, _ in self._batches(padded, lengths, torch.float64):
            by_row.update(zip(rows.tolist(), viterbi(potentials), strict=True))
        return [by_row[row] for row in sorted(by_row)]
