"""Take a few real steps of a model in one form, to hold its values to the CPU's."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from data_pipelines.batching import shuffled_rows
from data_pipelines.corpus import Split
from models.api import Model, Packable
from models.config import Inputs, ModelConfig, TrainSettings
from orchestrator.training.cuda_graphs import Graphed, eager
from orchestrator.training.optimiser import Optimiser
from orchestrator.training.packs import packed_step
from orchestrator.training.stacked_weights import Stack
from orchestrator.workload.forms import PACKED_FORMS, Form

# A CUDA graph is captured at the fourth step, so the fifth is the first plain replay.
_STEPS_OF_A_PACK = 5
_STEPS_ALONE = 2
# Rounding differs between devices, and now and then changes a sampled tree.
_LOSS_TOLERANCE = 0.02
_LEAST_COSINE = 0.9
_DRAWS = {"rand", "randn", "randint", "randperm", "rand_like", "randn_like", "multinomial", "bernoulli", "normal"}
_DRAWS |= {"dropout", "gumbel_softmax", "uniform_", "normal_", "bernoulli_", "exponential_"}


class DrawingOnCpu(TorchFunctionMode):
    """Take every random number from the CPU's stream, so that two devices compute from the same ones."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        name = getattr(func, "__name__", "")
        if name not in _DRAWS:
            return func(*args, **kwargs)
        device = kwargs.pop("device", None) or next((arg.device for arg in args if isinstance(arg, Tensor)), "cpu")
        drawn = func(*(arg.cpu().contiguous() if isinstance(arg, Tensor) else arg for arg in args), **kwargs)
        return args[0].copy_(drawn) if name.endswith("_") else drawn.to(device)


class Outcome(NamedTuple):
    losses: Tensor
    change: Tensor
    """How far the steps moved each weight."""

    def why_unlike(self, reference: "Outcome") -> str | None:
        if not torch.allclose(self.losses, reference.losses, rtol=_LOSS_TOLERANCE, atol=1e-4):
            step = int((self.losses - reference.losses).abs().argmax())
            return f"its loss is {self.losses[step]:.4g} where the CPU's is {reference.losses[step]:.4g}"
        cosine = torch.cosine_similarity(self.change, reference.change, dim=0)
        if not cosine >= _LEAST_COSINE:
            return f"its weights move in another direction than on the CPU (cosine {cosine:.2f})"
        return None


@dataclass(frozen=True)
class Case:
    """A model, and one batch to train it on again and again."""

    config: ModelConfig
    settings: TrainSettings
    batch: Split
    inputs: Inputs
    pack_size: int = 0


class Steps:
    """A new model that trains in one form. `cpu` and `gpu` are the same code, on the device that is given."""

    def __init__(self, case: Case, form: Form, device: torch.device) -> None:
        self._case = case
        self._device = device
        self._is_packed = form in PACKED_FORMS
        torch.manual_seed(0)
        model = case.config.build(case.inputs).to(device)
        model.start(case.batch, {})
        self._trained = [name for name, parameter in model.named_parameters() if parameter.requires_grad]
        self._weights: Callable[[], Mapping[str, Tensor]] = model.state_dict
        self._losses = self._packed(model, graphs=form == "graphs") if self._is_packed else self._alone(model)

    def _alone(self, model: Model) -> Iterator[Tensor]:
        optimiser = Optimiser(model.train(), self._case.settings)
        for seed in count():
            torch.manual_seed(seed)
            for losses in model.losses(self._case.batch, self._case.settings, seed=seed, device=self._device):
                optimiser.step(losses["loss"])
                yield losses["loss"].detach()

    def _packed(self, model: Model, *, graphs: bool) -> Iterator[Tensor]:
        assert isinstance(model, Packable)
        batch = self._case.batch
        settings = self._case.settings
        size = self._case.pack_size
        stack = Stack([model] * size, [{}] * size, settings, settings.learning_rate)
        pack = model.pack(batch, settings.batch_size)
        self._weights = partial(stack.weights_of, size - 1)
        launch = (Graphed if graphs else eager)(partial(packed_step, pack, stack), self._device)
        for seed in count():
            for rows in shuffled_rows(batch, size=settings.batch_size, seed=seed):
                streams = [torch.Generator().manual_seed(seed) for _ in range(size)]
                yield launch(pack.draw([rows] * size, streams))["loss"][-1]

    def _flat_weights(self) -> Tensor:
        weights = self._weights()
        return torch.cat([weights[name].flatten().cpu() for name in self._trained]).double()

    def first(self) -> Outcome:
        """Take the first steps, with the random numbers that every form has."""
        before = self._flat_weights()
        # A pack draws on the CPU already.
        with nullcontext() if self._is_packed else DrawingOnCpu():
            steps = _STEPS_OF_A_PACK if self._case.pack_size else _STEPS_ALONE
            losses = [next(self._losses).item() for _ in range(steps)]
        return Outcome(torch.tensor(losses), self._flat_weights() - before)
