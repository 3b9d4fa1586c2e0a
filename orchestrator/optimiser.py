"""Adam or SGD, with clipping, for any model."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from models.config import TrainSettings


class Optimiser:
    """Dense, as in the papers: a row that a batch does not touch still moves with its momentum.

    A sparse gradient is clipped while it is small, then written into a dense buffer that is kept.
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

    def start_epoch(self, epoch: int) -> None:
        self._rule.param_groups[0]["lr"] = self._settings.rate_in(epoch)

    def step(self, loss: Tensor) -> None:
        loss.backward()
        gradients = {
            parameter: gradient.coalesce() if gradient.is_sparse else gradient
            for parameter in self._parameters
            if (gradient := parameter.grad) is not None
        }
        sparse = {parameter: gradient for parameter, gradient in gradients.items() if gradient.is_sparse}
        if self._settings.clip_norm is not None:
            values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients.values()]
            scale = (self._settings.clip_norm / (nn.utils.get_total_norm(values) + 1e-6)).clamp_max(1)
            for value in values:
                value.mul_(scale)
        for parameter, gradient in sparse.items():
            if parameter not in self._buffers:
                self._buffers[parameter] = torch.zeros_like(parameter)
            parameter.grad = self._buffers[parameter].index_copy_(0, gradient.indices()[0], gradient.values())
        self._rule.step()
        for parameter, gradient in sparse.items():
            self._buffers[parameter].index_fill_(0, gradient.indices()[0], 0)
        self._rule.zero_grad()

    def state(self) -> dict[str, Tensor]:
        moments = self._rule.state_dict()["state"]
        return {f"{index}.{name}": value for index, entry in moments.items() for name, value in entry.items()}

    def load(self, state: Mapping[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            index, _, name = key.partition(".")
            moments.setdefault(int(index), {})[name] = value
        self._rule.load_state_dict(self._rule.state_dict() | {"state": moments})
