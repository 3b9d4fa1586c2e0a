"""The inside pass (Baker 1979), and span marginals as its gradient (Eisner 2016)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.charts import as_square, whole_spans
from models.structs.log_chart import IMPOSSIBLE, log_chart
from models.structs.outside import Outside
from models.structs.potentials import Potentials
from models.structs.scaled_chart import ScaledChart, scaled_chart

# A sum this many times the smallest normal float has lost nothing visible to underflow, even over 10,000 terms.
_HEADROOM = {torch.float32: 1e11, torch.float64: 1e21}


@dataclass(frozen=True)
class Inside(ABC):
    log_z: Float[Tensor, " batch"]
    """The log partition function: the log of the sum over all trees. A lone item has no tree, and gets 0."""

    @abstractmethod
    def marginals(self, *, differentiable: bool = False) -> Float[Tensor, "batch first last nonterminal"]:
        """Return the probability that each span of two items or more is a constituent with each label."""


class _Scaled(NamedTuple):
    potentials: Potentials
    chart: ScaledChart
    log_z: Tensor
    whole: Float[Tensor, "batch nonterminal"]
    """The gradient of log Z at the cell that covers each sequence."""


def _has_tree(potentials: Potentials) -> Tensor:
    return (potentials.lengths > 1).to(potentials.emission.device)


def _scaled(potentials: Potentials) -> _Scaled | None:
    """Run the scaled inside pass, in double precision if single underflows. Return None if double underflows too."""
    chart = scaled_chart(potentials)
    root = potentials.root.exp()
    total = (whole_spans(chart.cells, potentials.lengths) * root).sum(1)
    size = total.detach()
    if not torch.minimum(chart.least, size.amin()) >= torch.finfo(size.dtype).tiny * _HEADROOM[size.dtype]:
        return None if size.dtype == torch.float64 else _scaled(potentials.map(Tensor.double))
    # The logarithm is taken at 1, since the second derivative of a tiny number's would overflow.
    log_z = (total / size).log() + size.log() + whole_spans(chart.scales, potentials.lengths)[:, 0]
    has_tree = _has_tree(potentials)
    return _Scaled(potentials, chart, log_z * has_tree, root.detach() * (has_tree / size)[:, None])


@dataclass(frozen=True)
class _ByAutograd(Inside):
    """An inside pass whose marginals come from autograd, so it has derivatives of every order."""

    _cells: list[Tensor]
    _logarithmic: bool

    def marginals(self, *, differentiable: bool = False) -> Tensor:
        with torch.set_grad_enabled(differentiable):
            gradients = torch.autograd.grad(
                self.log_z, self._cells, torch.ones_like(self.log_z), retain_graph=True, create_graph=differentiable
            )
            marginals = as_square(gradients)
            return (marginals if self._logarithmic else marginals * as_square(self._cells)).to(self.log_z.dtype)


@torch.enable_grad()
def _by_autograd(potentials: Potentials, *, plain: bool = False) -> Inside:
    dtype = potentials.emission.dtype
    if not potentials.emission.requires_grad:  # the marginals need a graph
        potentials = replace(potentials, emission=potentials.emission.detach().requires_grad_())
    if not plain and (scaled := _scaled(potentials)):
        return _ByAutograd(scaled.log_z.to(dtype), scaled.chart.cells, False)
    exact = potentials.map(Tensor.double)
    cells = log_chart(exact, torch.logsumexp)
    log_z = (whole_spans(cells, exact.lengths) + exact.root.clamp_min(IMPOSSIBLE)).logsumexp(1)
    return _ByAutograd(log_z.to(dtype) * _has_tree(exact), cells, True)


class _LogZ(torch.autograd.Function):
    """Log Z of a chart that was filled without autograd, with the outside pass as its backward pass."""

    @staticmethod
    def forward(ctx: Any, scaled: _Scaled, root: Tensor, binary: Tensor, emission: Tensor) -> Tensor:
        ctx.scaled = scaled
        ctx.save_for_backward(root, binary, emission)
        return scaled.log_z.to(emission.dtype, copy=True)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        potentials, chart, _, whole = ctx.scaled
        if torch.is_grad_enabled():  # the gradient is to be differentiated in its turn
            root, binary, emission = tables = [
                table.view_as(table) if table.requires_grad else table.detach().requires_grad_()
                for table in ctx.saved_tensors
            ]
            log_z = _by_autograd(replace(potentials, root=root, binary=binary, emission=emission)).log_z
            return None, *torch.autograd.grad(log_z, tables, gradient, create_graph=True)
        whole = whole * gradient[:, None]
        root = (whole * whole_spans(chart.cells, potentials.lengths)).sum_to_size(potentials.root.shape)
        return None, root, *Outside(potentials, chart, whole).counts()


@dataclass(frozen=True)
class _ByOutside(Inside):
    """An inside pass whose marginals come from the outside pass, which is quicker for first derivatives.

    For higher derivatives, the inside pass is run again under autograd.
    """

    _potentials: Potentials
    _scaled: _Scaled

    def marginals(self, *, differentiable: bool = False) -> Tensor:
        if differentiable:
            return _by_autograd(self._potentials).marginals(differentiable=True)
        with torch.no_grad():
            potentials, chart, _, whole = self._scaled
            return Outside(potentials, chart, whole).marginals().to(self.log_z.dtype)


def inside(potentials: Potentials, *, plain: bool = False, second_order: bool = False) -> Inside:
    """Run the inside pass. If the scaled chart underflows, retry in double precision, and then in log space.

    `second_order` changes no result. It saves a pass if the marginals will be differentiated.
    """
    with torch.enable_grad():
        if potentials.items < 2:
            potentials = replace(potentials, emission=potentials.emission.repeat(1, 2, 1))
    if plain or second_order:
        return _by_autograd(potentials, plain=plain)
    with torch.inference_mode():
        scaled = _scaled(potentials.map(Tensor.detach))
    if not scaled:
        return _by_autograd(potentials, plain=True)
    log_z = _LogZ.apply(scaled, potentials.root, potentials.binary, potentials.emission)  # type: ignore[no-untyped-call]
    return _ByOutside(log_z, potentials, scaled)
