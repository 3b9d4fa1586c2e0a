"""Seeds trained as one batch of models, against the same seeds trained alone."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from data_pipelines.corpus import HELD_OUT, SPLITS, Images
from data_pipelines.errors import Damaged
from models.config import Inputs
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import inputs_of, make_plan
from orchestrator.store.layout import TrialFolder
from orchestrator.training.cuda_graphs import eager
from orchestrator.training.loop import CPU, train
from orchestrator.training.packs import can_train_together, packed_step, train_together
from orchestrator.training.stacked_weights import Stack
from orchestrator.workload.workload import TrainingData
from tests.support import demo

SMALL = ["train.batch_size=16", "train.learning_rate=0.01", "train.decay_every=2", "train.clip_norm=1"]
NAMES = ["original_hi_fasttext", "2_ws_mean_basic", "1_mhi_max_hi_fasttext_noimgnorm"]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def small():
    """In double precision, so that rounding decides no sample. An epoch has two full batches and a short one."""
    corpus = demo().corpus
    splits = {name: corpus.split(name).select(np.arange(41 if name == "train" else 8)) for name in SPLITS}
    images = splits["train"].images
    splits["train"] = replace(splits["train"], images=Images(images.features.astype(np.float64), images.rows))
    vectors = np.random.RandomState(0).randn(len(corpus.vocabulary), 5)
    torch.set_default_dtype(torch.float64)
    yield TrainingData(splits, Inputs(len(corpus.vocabulary), images.features.shape[1], vectors))
    torch.set_default_dtype(torch.float32)


def plan_of(*arguments):
    return make_plan(load_spec(["grid=table5", *arguments]), data="data", word_vectors="vectors")


def trials_of(name, *arguments):
    trials = plan_of(f"only={name}", "seeds=3", "epochs=3", *SMALL, *arguments)[name]
    model = trials[0].configuration.model
    sizes = {"embedding_size": 12, "dim": min(model.dim, 12), "scorer_hidden": 6}
    configuration = replace(trials[0].configuration, model=model.model_copy(update=sizes))
    return [replace(trial, configuration=configuration) for trial in trials]


def folder_of(root, trial):
    return TrialFolder(root / trial.id)


def alone(trials, data, root):
    for trial in trials:
        list(train(trial, data, folder_of(root, trial)))


def together(trials, data, root, device=CPU, **options):
    results = []
    folders = [folder_of(root, trial) for trial in trials]
    for trial, epoch, result in train_together(trials, data, folders, device=device, **options):
        assert isinstance(result, Exception) or result == folder_of(root, trial).metrics(epoch)
        results.append((trial.seed, epoch, type(result)) if isinstance(result, Exception) else (trial.seed, epoch))
    return results


def assert_stored_alike(trials, first, second):
    for trial in trials:
        ours = folder_of(first, trial)
        theirs = folder_of(second, trial)
        assert {path.name for path in ours.path.iterdir()} == {path.name for path in theirs.path.iterdir()}
        torch.testing.assert_close(ours.state(), theirs.state())
        for epoch in range(1, trial.epochs + 1):
            torch.testing.assert_close(ours.parser(epoch), theirs.parser(epoch))
            assert ours.metrics(epoch).keys() == theirs.metrics(epoch).keys()
            untimed = {"epoch_seconds": 0}
            assert ours.metrics(epoch) | untimed == pytest.approx(theirs.metrics(epoch) | untimed)
            assert all(ours.trees(epoch, split) == theirs.trees(epoch, split) for split in HELD_OUT)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments"),
    [*((name, []) for name in NAMES), ("1_ws_mean_hi", ["train.first_length=9", "train.weight_decay=0.1"])],
)
def test_each_seed_learns_what_it_would_alone(tmp_path, small, name, arguments):
    trials = trials_of(name, *arguments)
    alone(trials, small, tmp_path / "alone")
    assert together(trials, small, tmp_path / "packed") == [(seed, epoch) for epoch in (1, 2, 3) for seed in (1, 2, 3)]
    assert_stored_alike(trials, tmp_path / "packed", tmp_path / "alone")


def test_a_seed_does_not_depend_on_its_pack_mates(tmp_path, small):
    first, second, third = trials_of(NAMES[0])
    together([first, second], small, tmp_path / "one")
    together([second, third, first], small, tmp_path / "other")
    assert_stored_alike([first, second], tmp_path / "one", tmp_path / "other")


def test_trials_move_between_packed_and_alone(tmp_path, small):
    first, second, third = trials = trials_of(NAMES[1])
    alone(trials, small, tmp_path / "whole")
    root = tmp_path / "parts"
    alone([replace(first, epochs=1), replace(second, epochs=2)], small, root)
    assert together([first, second, replace(third, epochs=2)], small, root) == [(3, 1), (1, 2), (3, 2), (1, 3), (2, 3)]
    alone([third], small, root)
    assert_stored_alike(trials, root, tmp_path / "whole")
    assert folder_of(root, third).description() == folder_of(tmp_path / "whole", third).description()
    assert together(trials, small, root) == []


@pytest.mark.parametrize("name", [NAMES[0], NAMES[2]])
def test_seeds_that_fail_do_not_spoil_another(tmp_path, small, name):
    diverged, sound, damaged = trials = trials_of(name)
    alone([sound], small, tmp_path / "alone")
    root = tmp_path / "packed"
    together([replace(trial, epochs=1) for trial in trials], small, root)
    epoch, weights, moments = folder_of(root, diverged).state()
    spoilt = {key: value * torch.nan for key, value in weights.items()}
    folder_of(root, diverged).write_state(epoch, model=spoilt, optimiser=moments)
    (folder_of(root, damaged).path / "state.safetensors").write_bytes(b"cut")
    assert together(trials, small, root) == [(3, 0, Damaged), (1, 2, FloatingPointError), (2, 2), (2, 3)]
    assert folder_of(root, diverged).finished_epochs() == 1
    assert_stored_alike([sound], root, tmp_path / "alone")


def test_all_of_table_five_can_be_packed_and_the_rest_is_refused(tmp_path, small):
    assert all(can_train_together(trials[0]) for trials in plan_of().values())
    for change in ("train.optimiser=sgd", "train.similar=words"):
        with pytest.raises(ValueError, match="cannot be trained together"):
            together(trials_of(NAMES[0], change), small, tmp_path)
    with pytest.raises(ValueError, match="one configuration"):
        together([trials_of(name)[0] for name in NAMES], small, tmp_path)
    with pytest.raises(ValueError, match="need a GPU"):
        together(trials_of(NAMES[0]), small, tmp_path, graphs=True)
    assert not list(tmp_path.iterdir())


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()
        self.devices = set()

    def __torch_dispatch__(self, operator, types, arguments=(), named=None):
        result = operator(*arguments, **(named or {}))
        self.names.add(operator.__name__)
        if isinstance(result, torch.Tensor):
            self.devices.add(result.device.type)
        return result


@pytest.mark.parametrize("name", NAMES)
def test_a_step_needs_no_value_on_the_host(small, name):
    """A meta tensor has only a shape, so reading a value fails, as does a shape that depends on one."""
    trial = trials_of(name)[0]
    meta = torch.device("meta")
    models = [trial.configuration.model.build(inputs_of(trial, small.inputs)).to(meta) for _ in range(2)]
    pack = models[0].pack(small.splits["train"], 4)
    stack = Stack(models, [{}, {}], trial.configuration.train, 0.1)
    drawn = pack.draw([np.arange(3), np.arange(3, 6)], [torch.Generator(), torch.Generator()])
    with Operators() as seen:
        assert eager(partial(packed_step, pack, stack), meta)(drawn)["loss"].shape == (2,)
    assert seen.devices == {"meta"}
    assert not [name for name in seen.names if any(part in name for part in ("scatter", "index_put", "index_add"))]


@needs_cuda
@pytest.mark.parametrize("graphs", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_learns_what_the_cpu_does(tmp_path, small, name, graphs):
    # Enough steps that several graphs are replayed in turn.
    trials = trials_of(name, "train.batch_size=2")
    alone(trials, small, tmp_path / "alone")
    together(trials, small, tmp_path / "packed", torch.device("cuda"), graphs=graphs)
    assert_stored_alike(trials, tmp_path / "packed", tmp_path / "alone")
