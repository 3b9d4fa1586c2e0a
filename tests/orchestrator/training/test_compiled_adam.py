"""The compiled step, against torch's Adam."""

import copy

import pytest
import torch
from torch import nn

from models.config import TrainSettings
from orchestrator.training.optimiser import Optimiser


@pytest.fixture(autouse=True)
def only_the_compiled_step(monkeypatch):
    monkeypatch.delattr(Optimiser, "_step_in_torch")


def network(dtype=torch.float64):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(70, 70), nn.Tanh(), nn.Linear(70, 1)).to(dtype)


def loss_of(model, step):
    inputs = torch.randn(8, 70, generator=torch.Generator().manual_seed(step))
    # The last layer misses some steps, so the layers' counts of steps differ.
    layers = model if step % 3 else model[:2]
    return layers(inputs.to(model[0].weight)).square().sum()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-10), (torch.float32, 1e-4)])
@pytest.mark.parametrize("changes", [{}, {"clip_norm": 0.5}, {"clip_norm": 1e6}, {"weight_decay": 0.1, "beta1": 0.5}])
def test_weights_and_state_are_those_of_torch(changes, dtype, tolerance):
    settings = TrainSettings(**{"learning_rate": 0.01, "clip_norm": None} | changes)
    ours = network(dtype)
    theirs = copy.deepcopy(ours)
    optimiser = Optimiser(ours, settings)
    betas = settings.beta1, settings.beta2
    adam = torch.optim.Adam(theirs.parameters(), 0.005, betas, weight_decay=settings.weight_decay)
    for step in range(12):
        optimiser.step(loss_of(ours, step), 0.5)
        adam.zero_grad()
        loss_of(theirs, step).backward()
        if settings.clip_norm:
            nn.utils.clip_grad_norm_(theirs.parameters(), settings.clip_norm)
        adam.step()
    states = enumerate(adam.state[weight] for weight in theirs.parameters())
    expected = {f"{index}.{name}": value for index, state in states for name, value in state.items()}
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=tolerance, atol=tolerance)
    torch.testing.assert_close(optimiser.state(), expected, rtol=tolerance, atol=tolerance)


def test_a_loaded_state_goes_on_exactly_even_in_new_memory():
    settings = TrainSettings(learning_rate=0.01)
    models = network(), network()
    optimisers = [Optimiser(model, settings) for model in models]
    for step in range(9):
        if step == 3:
            optimisers[0].load(copy.deepcopy(optimisers[0].state()))
        if step == 6:
            models[0][0].weight.data = models[0][0].weight.data.clone()
        for model, optimiser in zip(models, optimisers, strict=True):
            optimiser.step(loss_of(model, step))
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)
    torch.testing.assert_close(*(optimiser.state() for optimiser in optimisers), rtol=0, atol=0)
