"""The outside pass: the gradient of a scaled chart, written out. It adds in place, which autograd cannot."""

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.charts import as_square
from models.structs.potentials import Potentials
from models.structs.scaled_chart import ScaledChart, rule_blocks

Square = Float[Tensor, "batch first last nonterminal"]


def _spans(square: Square, width: int) -> Float[Tensor, "batch start nonterminal"]:
    batch, items, _, labels = square.shape
    sequence, first, last, _ = square.stride()
    return square.as_strided((batch, items - width + 1, labels), (sequence, first + last, 1), (width - 1) * last)


def _children(square: Square, width: int) -> tuple[Tensor, Tensor]:
    """Return views of the left and the right phrase at each split point, laid out as in `Splits`."""
    batch, items, _, labels = square.shape
    sequence, first, last, _ = square.stride()
    shape = (batch, items - width + 1, width - 3, labels)
    left = square.as_strided(shape, (sequence, first + last, last, 1), last)
    return left, square.as_strided(shape, (sequence, first + last, first, 1), 2 * first + (width - 1) * last)


def _to_child(absorbed: Tensor, parents: Tensor) -> Tensor:
    return (absorbed * parents[..., None]).sum(2)


class Outside:
    """Propagates the gradient of the cells that cover whole sequences down to all other cells and the rules."""

    @torch.inference_mode()
    def __init__(self, potentials: Potentials, chart: ScaledChart, whole: Float[Tensor, "batch nonterminal"]) -> None:
        self._potentials = potentials
        self._chart = chart
        batch = len(whole)
        items = potentials.items
        # The gradients of the cells, and of the terms of their sums in which the first item, or the last, is a leaf.
        self._cells, self._leaf_first, self._leaf_last = (
            whole.new_zeros(batch, items, items, whole.shape[1]) for _ in range(3)
        )
        self._cells[torch.arange(batch), 0, potentials.lengths - 1] = whole
        self._sums: dict[int, Tensor] = {}
        leaf_last, leaf_first, _ = chart.absorbed
        for width in range(items, 2, -1):
            starts = items - width + 1
            weights = chart.weights[width]
            self._sums[width] = sums = _spans(self._cells, width) / chart.peaks[width - 2]
            first = torch.mul(sums, weights[..., :1], out=_spans(self._leaf_first, width))
            last = torch.mul(sums, weights[..., -1:], out=_spans(self._leaf_last, width))
            narrower = _spans(self._cells, width - 1)
            narrower[:, 1:].add_(_to_child(leaf_first[:, :starts], first))
            narrower[:, :-1].add_(_to_child(leaf_last[:, -starts:], last))
            if splits := chart.splits.get(width):
                pairs = (sums @ chart.rules[0].flatten(2)).view(*sums.shape, -1)
                left, right = _children(self._cells, width)
                left.addcmul_(splits.right @ pairs.mT, weights[..., 1:-1, None])
                right.add_(splits.left @ pairs)

    def marginals(self) -> Square:
        return self._cells * as_square(self._chart.cells)

    def _by_grammar(self, values: Tensor) -> Tensor:
        """Concatenate the positions of all the sequences that share a grammar."""
        return values.reshape(len(self._potentials.binary), -1, values.shape[2])

    def counts(
        self,
    ) -> tuple[Float[Tensor, "#batch nonterminal symbol symbol"], Float[Tensor, "batch item preterminal"]]:
        """Return the gradients of the binary rules' and emissions' logarithms: for log Z, their expected counts."""
        chart = self._chart
        cells = as_square(self._chart.cells)
        two_words = _spans(self._cells, 2) / chart.peaks[0]
        leaves = torch.zeros_like(chart.leaves)
        leaves[:, :-1] = _to_child(chart.absorbed[2][:, 1:], two_words)
        # The gradients of `chart.absorbed`, each without the one position at which it cannot be used.
        absorbed = [
            (self._leaf_last[:, :, 1:].permute(0, 2, 3, 1) @ cells[:, :, :-1].transpose(1, 2), slice(1, None)),
            (self._leaf_first[:, :-1].mT @ cells[:, 1:], slice(-1)),
            (two_words[..., None] * chart.leaves[:, :-1, None], slice(1, None)),
        ]
        rules = [torch.zeros_like(chart.rules[0]).flatten(2)]
        for width, splits in chart.splits.items():
            rules[0].baddbmm_(self._by_grammar(self._sums[width]).mT, self._by_grammar(splits.pairs))
        for (gradient, positions), block in zip(absorbed, chart.rules[1:], strict=True):
            leaves[:, positions].add_(gradient.flatten(2) @ block.flatten(1, 2))
            rules.append(self._by_grammar(gradient.flatten(2)).mT @ self._by_grammar(chart.leaves[:, positions]))
        binary = torch.empty_like(self._potentials.binary)
        for destination, gradient, block in zip(rule_blocks(self._potentials, binary), rules, chart.rules, strict=True):
            destination.copy_(gradient.view_as(block).mul_(block))
        return binary, leaves * chart.leaves
