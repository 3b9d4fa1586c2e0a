"""Adam or SGD, with clipping, for any model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from models.config import TrainSettings
from models.jit import compiles_for
from models.nn.embedding import LazyEmbedding

if TYPE_CHECKING:
    from orchestrator.training.lazy_adam import LazyAdam


def _lazy_rules(model: nn.Module, settings: TrainSettings) -> dict[Tensor, "LazyAdam"]:
    if settings.optimiser != "adam" or settings.weight_decay:
        return {}
    embeddings = (module for module in model.modules() if isinstance(module, LazyEmbedding) and module.sparse)
    tables = [table for table in embeddings if table.weight.requires_grad and compiles_for(table.weight)]
    if not tables:
        return {}
    from orchestrator.training.lazy_adam import LazyAdam

    return {table.weight: LazyAdam(table, settings.beta1, settings.beta2) for table in tables}


class Optimiser:
    """An optimiser with dense updates, as in the papers: a row that a batch does not touch still moves by momentum.

    A sparse gradient is clipped while it is small, then written into a dense buffer that is kept. With Numba,
    on the CPU, a `LazyEmbedding` needs no such buffer: its other rows move when they are next read.
    """

    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        self._settings = settings
        self._parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        rate, decay = settings.learning_rate, settings.weight_decay
        self._rule: torch.optim.Optimizer = (
            torch.optim.Adam(self._parameters, rate, (settings.beta1, settings.beta2), weight_decay=decay, fused=True)
            if settings.optimiser == "adam"
            else torch.optim.SGD(self._parameters, rate, settings.beta1, weight_decay=decay)
        )
        self._buffers: dict[Tensor, Tensor] = {}
        self._lazy = _lazy_rules(model, settings)

    def start_epoch(self, epoch: int) -> None:
        self._rule.param_groups[0]["lr"] = self._settings.rate_in(epoch)

    def step(self, loss: Tensor) -> None:
        loss.backward()
        gradients = {
            parameter: gradient.coalesce() if gradient.is_sparse else gradient
            for parameter in self._parameters
            if (gradient := parameter.grad) is not None
        }
        sparse: dict[Tensor, Tensor] = {param: gradient for param, gradient in gradients.items() if gradient.is_sparse}
        if self._settings.clip_norm is not None:
            values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients.values()]
            scale = (self._settings.clip_norm / (nn.utils.get_total_norm(values) + 1e-6)).clamp_max(1)
            for value in values:
                value.mul_(scale)
        for table, rule in self._lazy.items():
            if (rows := sparse.pop(table, None)) is not None:
                rule.step(rows.indices()[0], rows.values(), self._rule.param_groups[0]["lr"])
                table.grad = None
        for table, gradient in sparse.items():
            if table not in self._buffers:
                self._buffers[table] = torch.zeros_like(table)
            table.grad = self._buffers[table].index_copy_(0, gradient.indices()[0], gradient.values())
        self._rule.step()
        for table, gradient in sparse.items():
            self._buffers[table].index_fill_(0, gradient.indices()[0], 0)
        self._rule.zero_grad()

    def state(self) -> dict[str, Tensor]:
        moments = self._rule.state_dict()["state"]
        moments |= {i: self._lazy[param].state() for i, param in enumerate(self._parameters) if param in self._lazy}
        return {f"{index}.{name}": value for index, entry in moments.items() for name, value in entry.items()}

    def load(self, state: Mapping[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            index, _, name = key.partition(".")
            moments.setdefault(int(index), {})[name] = value
        for place, parameter in enumerate(self._parameters):
            if parameter in self._lazy:
                self._lazy[parameter].load(moments.pop(place, {}))
        self._rule.load_state_dict(self._rule.state_dict() | {"state": moments})
