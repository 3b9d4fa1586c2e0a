"""The weights and Adam moments of several models of one configuration, stacked, with clipping for each."""

from collections.abc import Mapping, Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from models.config import TrainSettings
from orchestrator.training.optimiser import adam_step

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Stack:
    """Stacked models, stepped as if each had its own `Optimiser`. All must have taken the same number of steps."""

    def __init__(
        self, models: Sequence[nn.Module], states: Sequence[Mapping[str, Tensor]], settings: TrainSettings, rate: float
    ) -> None:
        """`states` has each model's `Optimiser.state`."""
        self._settings = settings
        self._rate = rate
        state_dicts = [model.state_dict() for model in models]
        self.weights = {name: torch.stack([weights[name] for weights in state_dicts]) for name in state_dicts[0]}
        trained = [name for name, parameter in models[0].named_parameters() if parameter.requires_grad]
        self._parameters = [self.weights[name].requires_grad_() for name in trained]
        # Made now, since a CUDA graph would make them anew at each replay.
        self._state = {
            "step": [parameter.new_zeros((), dtype=torch.float32) for parameter in self._parameters],
            **{name: [torch.zeros_like(parameter) for parameter in self._parameters] for name in _MOMENTS},
        }
        for member, state in enumerate(states):
            views = self.state_of(member)
            for key, value in state.items():
                views[key].copy_(value)

    def weights_of(self, member: int) -> dict[str, Tensor]:
        return {name: value.detach()[member] for name, value in self.weights.items()}

    def state_of(self, member: int) -> dict[str, Tensor]:
        """Return views of one model's optimiser state, named as in `Optimiser.state`."""
        return {
            f"{index}.{name}": value[member] if name in _MOMENTS else value
            for name, values in self._state.items()
            for index, value in enumerate(values)
        }

    def step(self, losses: Float[Tensor, " member"]) -> None:
        settings = self._settings
        # The fused form needs a gradient to lie in memory as its parameter does.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(losses.sum(), self._parameters)]
        if settings.clip_norm is not None:
            rows = [gradient.view(len(losses), -1) for gradient in gradients]
            norms = torch.stack([matrix.norm(dim=1, keepdim=True) for matrix in rows]).norm(dim=0)
            scales = (settings.clip_norm / (norms + 1e-6)).clamp_max(1)
            for matrix in rows:
                matrix.mul_(scales)
        adam_step(self._parameters, gradients, self._state, settings, self._rate)
