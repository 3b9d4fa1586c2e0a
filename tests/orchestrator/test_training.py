"""The loop, the store and the results, without Ray."""

import copy
import csv
import io
from itertools import islice

import pytest
import torch
from orchestrator.results.outcome import conclude

from data_pipelines.batching import shuffled_batches
from data_pipelines.corpus import SPLITS
from data_pipelines.errors import InputError
from models.config import Inputs, TrainSettings
from models.vgnsl.config import VGNSLConfig
from orchestrator.evaluation.scores import Scorer
from orchestrator.reports.files import write_results
from orchestrator.reports.formats import as_csv, as_latex, as_markdown
from orchestrator.reports.html import as_html
from orchestrator.reports.tables import make_table
from orchestrator.results.tables import Table
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import TrialFolder
from orchestrator.training.loop import train
from orchestrator.training.optimiser import Optimiser
from orchestrator.workload.disk_space import bytes_needed
from orchestrator.workload.workload import TrainingData
from tests.support import demo, random_brackets


def workload_of(out, *arguments):
    return load_sweep(load_spec(["grid=table5", f"out={out}", *arguments]))


def epochs_of(workload, trial):
    data = TrainingData({split: workload.source.corpus.split(split) for split in SPLITS}, workload.inputs)
    return train(trial, data, workload.store.trial(trial.id))


def run(workload):
    trained = [epoch for trial in workload.pending() for epoch, _ in epochs_of(workload, trial)]
    scorers = {split: Scorer(gold, "vgnsl") for split, gold in workload.source.gold.items()}
    outcomes = [conclude(own, workload.store, workload.spec.settings, scorers) for own in workload.plan.values()]
    return trained, outcomes, make_table(workload, outcomes, scorers)


def learned(out):
    return {path.relative_to(out): path.read_bytes() for path in out.glob("trials/*/[ps]*.safetensors")}


@pytest.mark.parametrize("name", ["original_basic", "1_mhi_max_hi_fasttext_noimgnorm"])
def test_training_clearly_beats_no_training(tmp_path, name):
    (outcome,) = run(workload_of(tmp_path, f"only={name}", "seeds=2"))[1]
    assert outcome.summary["f1"] > outcome.summary["untrained_f1"] + 10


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

    trained, (outcome,), _ = run(workload_of(tmp_path / "parts", *common, "seeds=2", "epochs=1"))
    assert (trained, [seed.epoch for seed in outcome.seeds]) == ([], [1, 1])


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
    _, (without,), table = run(workload)
    assert learned(tmp_path / "with") == learned(tmp_path / "without")
    assert [seed.epoch for seed in with_gold.seeds] == [seed.epoch for seed in without.seeds]
    assert without.summary == {name: with_gold.summary[name] for name in ("self_f1", "dev_self_f1")}
    (row,) = csv.DictReader((write_results(workload, [without], table) / "results.csv").read_text().splitlines())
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


def test_the_disk_estimate_is_close(tmp_path):
    workload = workload_of(tmp_path, "only=original_hi,1_ws_mean_hi", "seeds=1", "epochs=2", "train.max_length=5")
    workload.store.data(workload.source.corpus.fingerprint).mkdir(parents=True)
    estimate = bytes_needed(workload)
    run(workload)
    stored = [*tmp_path.glob("trials/*/*"), *tmp_path.glob("trials/*/parser-0001*")]  # MLflow copies one parser
    assert estimate == pytest.approx(sum(path.stat().st_size for path in stored), rel=0.05)
    assert bytes_needed(workload) == 0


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


def test_stored_trees_come_back_and_damage_is_named(tmp_path):
    folder, trees = TrialFolder(tmp_path), random_brackets([1, 2, 250, 300], 0)
    folder.write_epoch(1, {"loss": 0.5}, {"dev": trees})
    assert (folder.trees(1, "dev"), folder.metrics(1), folder.finished_epochs()) == (trees, {"loss": 0.5}, 1)
    (tmp_path / "epoch-0001.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"epoch-0001\.safetensors: missing or damaged"):
        folder.trees(1, "dev")


def test_users_text_stays_text():
    text = r"<script>50% & more_ | \input{x} $"
    table = Table(text, ["config"], [[text]], [text])
    assert "<script>" not in as_html(table, [], text)
    assert as_markdown(table).count(r"\<script\>50% \& more\_ \| \\input{x} \$") == 3
    assert as_latex(table).count(r"50\% \& more\_ \textbar{} \textbackslash{}input\{x\} \$") == 3
    assert list(csv.reader(io.StringIO(as_csv([{"a": "=1+1", "b": 'x,"y', "c": -1.0}]))))[1] == [
        "'=1+1",
        'x,"y',
        "-1.0",
    ]
