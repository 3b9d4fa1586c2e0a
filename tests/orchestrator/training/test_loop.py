"""The loop, the store and the results, without Ray."""

import copy
import csv
from itertools import islice

import pytest
import torch

from data_pipelines.batching import shuffled_batches
from data_pipelines.corpus import SPLITS
from models.config import Inputs, TrainSettings
from models.vgnsl.config import VGNSLConfig
from orchestrator.reports.tables import result_tables
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import TrialFolder
from orchestrator.training.loop import train
from orchestrator.training.optimiser import Optimiser
from orchestrator.workload.workload import TrainingData
from tests.support import demo
from tests.sweep_support import reported, scored, train_here


def workload_of(out, *arguments):
    return load_sweep(load_spec(["grid=table5", f"out={out}", *arguments]))


def epochs_of(workload, trial):
    data = TrainingData({split: workload.source.corpus.split(split) for split in SPLITS}, workload.inputs)
    return train(trial, data, workload.store.trial(trial.id))


def run(workload):
    trained = [epoch for trial in workload.pending() for epoch, _ in epochs_of(workload, trial)]
    results = scored(workload)
    return trained, results.configs, result_tables(results)[0]


def learned(out):
    return {path.relative_to(out): path.read_bytes() for path in out.glob("trials/*/[ps]*.safetensors")}


@pytest.mark.parametrize("name", ["original_basic", "1_mhi_max_hi_fasttext_noimgnorm"])
@pytest.mark.slow
def test_training_clearly_beats_no_training(tmp_path, name):
    (result,) = run(workload_of(tmp_path, f"only={name}", "seeds=2"))[1]
    assert result.row().summary["f1"] > result.row().summary["untrained_f1"] + 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["original_hi", "2_ws_mean_hi"])
def test_resuming_and_extending_give_the_same_bytes_as_one_run(tmp_path, data, name):
    common = [f"data={data}", f"only={name}", "train.decay_every=2"]
    run(workload_of(tmp_path / "whole", *common, "seeds=2", "epochs=3"))

    first = workload_of(tmp_path / "parts", *common, "seeds=1", "epochs=2")
    next(epochs_of(first, first.plan[name][0]))
    assert run(first)[0] == [2]
    assert run(workload_of(tmp_path / "parts", *common, "seeds=2", "epochs=3"))[0] == [3, 1, 2, 3]
    assert learned(tmp_path / "parts") == learned(tmp_path / "whole")
    assert len(set(learned(tmp_path / "whole").values())) == 8

    trained, (result,), _ = run(workload_of(tmp_path / "parts", *common, "seeds=2", "epochs=1"))
    assert (trained, [done.epoch for done in result.finished]) == ([], [1, 1])


@pytest.mark.slow
@pytest.mark.parametrize("step", ["write_parser", "write_epoch", "write_state"])
@pytest.mark.parametrize("epochs", [2, 3])
def test_a_crash_between_two_writes_changes_nothing(tmp_path, data, monkeypatch, step, epochs):
    common = [f"data={data}", "only=1_ws_mean_hi", "seeds=1", f"epochs={epochs}"]
    run(workload_of(tmp_path / "whole", *common))
    write = getattr(TrialFolder, step)

    def crash_in_epoch_two(folder, epoch, *rest, **named):
        if epoch == 2:
            raise KeyboardInterrupt
        write(folder, epoch, *rest, **named)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrialFolder, step, crash_in_epoch_two)
        run(workload_of(tmp_path / "parts", *common))
    run(workload_of(tmp_path / "parts", *common))
    assert learned(tmp_path / "parts") == learned(tmp_path / "whole")


def test_gold_changes_neither_weights_nor_selection(tmp_path, data):
    common = [f"data={data}", "only=1_ws_mean_hi", "seeds=3", "epochs=3"]
    (with_gold,) = run(workload_of(tmp_path / "with", *common))[1]
    for path in data.glob("*_trees.txt"):
        path.unlink()
    workload = workload_of(tmp_path / "without", *common)
    _, (without,), _ = run(workload)
    assert learned(tmp_path / "with") == learned(tmp_path / "without")
    assert [seed.epoch for seed in with_gold.finished] == [seed.epoch for seed in without.finished]
    assert without.row().summary == {name: with_gold.row().summary[name] for name in ("self_f1", "dev_self_f1")}
    (row,) = csv.DictReader((reported(workload)[1] / "results.csv").read_text().splitlines())
    assert (row["f1"], row["seeds"]) == ("", "3")


def test_a_length_limit_applies_to_training_only(tmp_path, data):
    table = run(
        workload_of(tmp_path, f"data={data}", "only=1_ws_mean_hi", "seeds=1", "epochs=1", "train.max_length=5")
    )[2]
    assert any("test_trees.txt; 40 sentences scored" in note for note in table.notes)
    assert "not selected by agreement" in table.notes[0]


def test_a_loss_of_nan_fails_the_trial_and_is_not_stored(tmp_path, data):
    workload = workload_of(tmp_path, f"data={data}", "only=original_hi", "seeds=1", "train.learning_rate=1e30")
    with pytest.raises(FloatingPointError, match="epoch 1"):
        run(workload)
    assert list(workload.pending().values()) == [0]


def test_the_optimiser_is_dense_adam_with_clipping():
    corpus = demo().corpus
    torch.manual_seed(0)
    ours = VGNSLConfig(embedding_size=16).build(Inputs(len(corpus.vocabulary), 64)).double()
    reference = copy.deepcopy(ours)
    reference.network.embedding.sparse = False
    optimiser = Optimiser(ours, TrainSettings(learning_rate=0.01, clip_norm=0.5))
    adam = torch.optim.Adam(reference.parameters(), 0.01)
    for step, batch in enumerate(islice(shuffled_batches(corpus.split("train"), size=4, seed=0, device="cpu"), 6)):
        batch = type(batch)(batch.tokens, batch.lengths, batch.images.double())
        torch.manual_seed(step)
        optimiser.step(ours.loss(batch)["loss"])
        torch.manual_seed(step)
        adam.zero_grad()
        reference.loss(batch)["loss"].backward()
        assert torch.nn.utils.clip_grad_norm_(reference.parameters(), 0.5) > 0.5
        adam.step()
    torch.testing.assert_close(ours.state_dict(), reference.state_dict())


@pytest.mark.parametrize(("least", "steps"), [(0, 5), (5, 5), (6, 10)])
def test_an_epoch_repeats_a_small_data_set_until_it_has_enough_steps(data, tmp_path, monkeypatch, least, steps):
    taken = []
    monkeypatch.setattr("orchestrator.training.loop.Optimiser.step", lambda _, loss, _share: taken.append(loss))
    settings = ["model.dim=1", "train.batch_size=64", f"train.least_steps={least}", "seeds=1", "epochs=1"]
    train_here("model=vgnsl", *settings, f"data={data}", f"out={tmp_path}/runs")
    assert len(taken) == steps
