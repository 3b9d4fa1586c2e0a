"""Adam or SGD, with clipping, for any model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from models.config import TrainSettings
from models.jit import compiles_for
from models.nn.embedding import LazyEmbedding

if TYPE_CHECKING:
    from orchestrator.training.compiled_adam import CompiledAdam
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


def adam_step(
    weights: Sequence[Tensor],
    gradients: Sequence[Tensor],
    state: Mapping[str, list[Tensor]],
    settings: TrainSettings,
    rate: float,
) -> None:
    """Take a step of torch's Adam. Its class would import torch's compiler, which costs every worker seconds."""
    with torch.no_grad():
        adam(
            list(weights),
            list(gradients),
            exp_avgs=state["exp_avg"],
            exp_avg_sqs=state["exp_avg_sq"],
            max_exp_avg_sqs=[],
            state_steps=state["step"],
            fused=True,
            lr=rate,
            beta1=settings.beta1,
            beta2=settings.beta2,
            weight_decay=settings.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


class Optimiser:
    """An optimiser with dense updates, as in the papers: a row that a batch does not touch still moves by momentum.

    A sparse gradient is clipped while it is small, then written into a dense buffer that is kept. With Numba,
    on the CPU, a `LazyEmbedding` needs no such buffer: its other rows move when they are next read.
    """

    def __init__(self, model: nn.Module, settings: TrainSettings) -> None:
        self._settings = settings
        self._parameters: list[Tensor] = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._epoch_rate = settings.learning_rate
        self._rate = settings.learning_rate
        self._moments: dict[Tensor, dict[str, Tensor]] = {}
        self._buffers: dict[Tensor, Tensor] = {}
        self._lazy = _lazy_rules(model, settings)
        self._compiled = self._compiled_adam()

    def _compiled_adam(self) -> "CompiledAdam | None":
        suits = all(compiles_for(weight) and weight.is_contiguous() for weight in self._parameters)
        # The compiled step has only one thread.
        if not suits or self._settings.optimiser != "adam" or self._lazy or torch.get_num_threads() > 1:
            return None
        from orchestrator.training.compiled_adam import CompiledAdam

        return CompiledAdam(self._settings, self._adam_state)

    def start_epoch(self, epoch: int) -> None:
        self._epoch_rate = self._settings.rate_in(epoch)

    def _adam_state(self, weight: Tensor) -> dict[str, Tensor]:
        if weight not in self._moments:
            zeros = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self._moments[weight] = {"step": weight.new_zeros((), dtype=torch.float32), **zeros}
        return self._moments[weight]

    def _adam(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        states = list(map(self._adam_state, weights))
        by_name = {name: [state[name] for state in states] for name in ("step", "exp_avg", "exp_avg_sq")}
        adam_step(weights, gradients, by_name, self._settings, self._rate)

    @torch.no_grad()
    def _sgd(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        momenta = [self._moments.get(weight, {}).get("momentum_buffer") for weight in weights]
        rule = {"weight_decay": self._settings.weight_decay, "momentum": self._settings.beta1, "lr": self._rate}
        sgd(weights, gradients, momenta, dampening=0, nesterov=False, maximize=False, **rule)  # type: ignore[arg-type]
        for weight, momentum in zip(weights, momenta, strict=True):
            self._moments[weight] = {} if momentum is None else {"momentum_buffer": momentum}

    def step(self, loss: Tensor, share_of_rate: float = 1) -> None:
        self._rate = self._epoch_rate * share_of_rate
        loss.backward()
        gradients = {weight: gradient for weight in self._parameters if (gradient := weight.grad) is not None}
        if self._compiled and not any(gradient.is_sparse for gradient in gradients.values()):
            self._compiled.step(gradients, self._rate)
        else:
            self._step_in_torch(gradients)
        for weight in gradients:
            weight.grad = None

    def _step_in_torch(self, given: Mapping[Tensor, Tensor]) -> None:
        gradients = {
            weight: gradient.coalesce() if gradient.is_sparse else gradient for weight, gradient in given.items()
        }
        sparse: dict[Tensor, Tensor] = {param: gradient for param, gradient in gradients.items() if gradient.is_sparse}
        if self._settings.clip_norm is not None:
            values = [gradient.values() if gradient.is_sparse else gradient for gradient in gradients.values()]
            scale = (self._settings.clip_norm / (nn.utils.get_total_norm(values) + 1e-6)).clamp_max(1)
            for value in values:
                value.mul_(scale)
        for table, rule in self._lazy.items():
            rows = sparse.pop(table, None)
            if rows is not None:
                rule.step(rows.indices()[0], rows.values(), self._rate)
                table.grad = None
        for table, gradient in sparse.items():
            if table not in self._buffers:
                self._buffers[table] = torch.zeros_like(table)
            table.grad = self._buffers[table].index_copy_(0, gradient.indices()[0], gradient.values())
        stepped = {weight: weight.grad for weight in self._parameters if weight.grad is not None}
        (self._adam if self._settings.optimiser == "adam" else self._sgd)(list(stepped), list(stepped.values()))
        for table, gradient in sparse.items():
            self._buffers[table].index_fill_(0, gradient.indices()[0], 0)

    def state(self) -> dict[str, Tensor]:
        moments = self._moments | {table: rule.state() for table, rule in self._lazy.items()}
        entries = enumerate(moments.get(weight, {}) for weight in self._parameters)
        return {f"{index}.{name}": value for index, entry in entries for name, value in entry.items()}

    def load(self, state: Mapping[str, Tensor]) -> None:
        self._moments = {}
        self._compiled = self._compiled_adam()
        for key, value in state.items():
            index, _, name = key.partition(".")
            weight = self._parameters[int(index)]
            # The fused form needs a moment to lie in memory as its weight does.
            place = weight.new_zeros((), dtype=torch.float32) if name == "step" else torch.empty_like(weight)
            self._moments.setdefault(weight, {})[name] = place.copy_(value)
        for table, rule in self._lazy.items():
            rule.load(self._moments.pop(table, {}))
