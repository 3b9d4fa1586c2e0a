"""The optimiser's late updates of an embedding, against torch's dense Adam."""

import copy
from types import SimpleNamespace

import pytest
import torch

from models.config import TrainSettings
from models.nn.embedding import LazyEmbedding
from orchestrator.training.optimiser import Optimiser

ROWS = 30
WIDTH = 11
# Gradients from far below Adam's epsilon to far above it.
SCALES = torch.logspace(-10, 0, WIDTH)


def lookups(steps, seed=0):
    """Row k is read about every 1.3^k steps, and the last never."""
    chance = torch.Generator().manual_seed(seed)
    for _ in range(steps):
        rows = torch.multinomial(1.3 ** -torch.arange(ROWS - 1.0), 4, replacement=True, generator=chance)
        yield rows, torch.randn(4, WIDTH, generator=chance)


def loss_of(table, rows, targets):
    return ((table(rows) - targets).square() * SCALES).sum()


def train_both(steps, dtype=torch.float64, **settings):
    torch.manual_seed(0)
    settings = TrainSettings(learning_rate=0.01, decay_every=1, decay=0.5, **settings)
    table = LazyEmbedding(ROWS, WIDTH).to(dtype)
    dense = torch.nn.Embedding.from_pretrained(table.weight.detach().clone(), freeze=False)
    optimiser = Optimiser(table, settings)
    betas = settings.beta1, settings.beta2
    adam = torch.optim.Adam(dense.parameters(), betas=betas, weight_decay=settings.weight_decay)
    for step, lookup in enumerate(lookups(steps)):
        epoch = 1 + step // 250
        optimiser.start_epoch(epoch)
        optimiser.step(loss_of(table, *lookup))
        adam.param_groups[0]["lr"] = settings.rate_in(epoch)
        adam.zero_grad()
        loss_of(dense, *lookup).backward()
        adam.step()
    return SimpleNamespace(table=table, optimiser=optimiser, settings=settings, expected=dense.weight, adam=adam)


@pytest.fixture(params=["with_numba", "without_numba"])
def either_way(request, monkeypatch):
    if request.param == "with_numba":
        pytest.importorskip("numba")
    else:
        monkeypatch.setattr("models.jit.has_numba", lambda: False)


@pytest.fixture
def lagging():
    pytest.importorskip("numba")
    trained = train_both(20)
    assert not torch.allclose(trained.table.weight, trained.expected)
    return trained


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5)])
@pytest.mark.parametrize(
    "settings", [{}, {"beta1": 0}, {"beta1": 0.5, "beta2": 0.9}, {"beta1": 0.99, "beta2": 0.98}, {"weight_decay": 0.1}]
)
def test_weights_and_state_are_those_of_dense_adam(either_way, settings, dtype, tolerance):
    trained = train_both(600, dtype, **settings)
    expected = {f"0.{name}": value for name, value in trained.adam.state[trained.expected].items()}
    torch.testing.assert_close(trained.optimiser.state(), expected, atol=tolerance, rtol=10 * tolerance)
    torch.testing.assert_close(trained.table.state_dict()["weight"], trained.expected, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(
    "read",
    [
        lambda table: table(torch.arange(ROWS, dtype=torch.int32).view(5, -1)).flatten(0, 1),
        lambda table: torch.nn.Sequential(table).state_dict()["0.weight"],
        lambda table: table.eval().weight,
        lambda table: copy.deepcopy(table).weight,
    ],
)
def test_a_reader_sees_current_rows(lagging, read):
    torch.testing.assert_close(read(lagging.table), lagging.expected)


def test_a_new_optimiser_does_not_lose_what_the_last_one_owed(lagging):
    Optimiser(lagging.table, lagging.settings)
    torch.testing.assert_close(lagging.table.state_dict()["weight"], lagging.expected)


def test_loaded_weights_are_not_moved_by_earlier_steps(lagging):
    lagging.table.load_state_dict({"weight": torch.zeros(ROWS, WIDTH)})
    assert not lagging.table.state_dict()["weight"].any()


def test_a_row_outside_the_table_is_refused(lagging):
    with pytest.raises(IndexError):
        lagging.table(torch.tensor([10**9]))


def test_a_state_saved_with_numba_resumes_either_way(lagging, either_way):
    table = copy.deepcopy(lagging.table)
    optimiser = Optimiser(table, lagging.settings)
    optimiser.load(copy.deepcopy(lagging.optimiser.state()))
    for lookup in lookups(20, seed=1):
        optimiser.step(loss_of(table, *lookup))
        lagging.optimiser.step(loss_of(lagging.table, *lookup))
    torch.testing.assert_close(table.state_dict(), lagging.table.state_dict())
