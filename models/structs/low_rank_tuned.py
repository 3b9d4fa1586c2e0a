"""The tuned form of `low_rank.py`: the chart of `low_rank_chart.py`, for tensors and autograd."""

from typing import TYPE_CHECKING, Any

import torch
from jaxtyping import Float
from torch import Tensor

from models.jit import Buffer, array_of
from models.structs.low_rank_chart import Chart, Grammar

if TYPE_CHECKING:
    from models.structs.low_rank import LowRankPotentials


def _multiply_in_torch(left: Buffer, right: Buffer, product: Buffer) -> None:
    """NumPy's product has threads of its own, which would contend with torch's."""
    torch.mm(torch.from_numpy(left), torch.from_numpy(right), out=torch.from_numpy(product))


class TunedChart:
    def __init__(self, potentials: "LowRankPotentials") -> None:
        weights, scales = potentials.as_children()
        rules = potentials.rules
        self._inputs = weights, rules.phrases, rules.root
        grammar = Grammar(*map(array_of, (weights, scales[:, 0], rules.phrases, rules.root)))
        bonus = None if potentials.span_bonus is None else array_of(potentials.span_bonus)
        self._chart = Chart(grammar, array_of(potentials.words), potentials.lengths.numpy(), bonus, _multiply_in_torch)
        self.is_accurate = self._chart.is_accurate

    def log_z(self) -> Float[Tensor, " batch"]:
        return _LogZ.apply(self._chart, *self._inputs)  # type: ignore[no-untyped-call, no-any-return]

    def marginals(self) -> Float[Tensor, "batch first last"]:
        return torch.from_numpy(self._chart.marginals())


class _LogZ(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, chart: Chart, *_: Tensor) -> Tensor:
        ctx.chart = chart
        return torch.from_numpy(chart.log_z())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *map(torch.from_numpy, ctx.chart.gradients(gradient.numpy()))
