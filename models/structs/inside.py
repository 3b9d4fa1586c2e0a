"""The inside pass (Baker 1979), and span marginals as its gradient (Eisner 2016)."""

from dataclasses import dataclass, replace

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.charts import as_square, whole_spans
from models.structs.log_chart import IMPOSSIBLE, log_chart
from models.structs.potentials import Potentials
from models.structs.scaled_chart import scaled_chart

# A sum this many times the smallest number has lost nothing that its precision could show, even over 10,000 terms.
_HEADROOM = {torch.float32: 1e11, torch.float64: 1e21}


@dataclass(frozen=True)
class Inside:
    log_z: Float[Tensor, " batch"]
    """The log of the sum over all trees. A lone item has no tree, and gets 0."""
    _cells: list[Tensor]
    _logarithmic: bool

    def marginals(self, *, differentiable: bool = False) -> Float[Tensor, "batch first last nonterminal"]:
        """The probability that a span of two items or more is a constituent with each label."""
        with torch.set_grad_enabled(differentiable):
            shares = torch.autograd.grad(
                self.log_z, self._cells, torch.ones_like(self.log_z), retain_graph=True, create_graph=differentiable
            )
            marginals = as_square(shares)
            return (marginals if self._logarithmic else marginals * as_square(self._cells)).to(self.log_z.dtype)


def _scaled(potentials: Potentials) -> tuple[Tensor, list[Tensor]] | None:
    chart = scaled_chart(potentials)
    total = (whole_spans(chart.cells, potentials.lengths) * potentials.root.exp()).sum(1)
    size = total.detach()
    if not torch.minimum(chart.least, size.amin()) >= torch.finfo(size.dtype).tiny * _HEADROOM[size.dtype]:
        return None
    # The logarithm is taken at 1, since the second derivative of a tiny number's would overflow.
    return (total / size).log() + size.log() + whole_spans(chart.scales, potentials.lengths)[:, 0], chart.cells


def _logarithmic(potentials: Potentials) -> tuple[Tensor, list[Tensor]]:
    cells = log_chart(potentials, torch.logsumexp)
    return (whole_spans(cells, potentials.lengths) + potentials.root.clamp_min(IMPOSSIBLE)).logsumexp(1), cells


def inside(potentials: Potentials, *, plain: bool = False) -> Inside:
    """Where the fast form would underflow, it is run again in double precision, and then the plain form is."""
    dtype = potentials.emission.dtype
    if potentials.items < 2:
        potentials = replace(potentials, emission=potentials.emission.repeat(1, 2, 1))
    if not potentials.emission.requires_grad:  # the marginals need a graph
        potentials = replace(potentials, emission=potentials.emission.detach().requires_grad_())
    with torch.enable_grad():
        fast = None if plain else _scaled(potentials)
        if fast is None and not plain and dtype != torch.float64:
            fast = _scaled(potentials.map(Tensor.double))
        log_z, cells = fast or _logarithmic(potentials.map(Tensor.double))
        return Inside(log_z.to(dtype) * (potentials.lengths > 1).to(log_z.device), cells, fast is None)
