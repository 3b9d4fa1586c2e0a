"""Nothing of the user's is lost, and nothing damaged is trusted."""

import json
import random
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from data_pipelines.errors import InputError, StorageError
from data_pipelines.formats.norms import read_norms
from data_pipelines.sources.layouts import read_source
from data_pipelines.sources.shards import Shards
from data_pipelines.storage import arrays
from orchestrator.evaluation.bootstrap import Resampled, difference
from orchestrator.store import replacing
from tests.damage.campaign import RESULTS, SWEEP, Campaign, quickly, result_files, run
from tests.support import ROOT, TREESWEEP, treesweep

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    with chdir(folder), quickly():
        return folder, Campaign()


@pytest.fixture
def campaign(prepared):
    with chdir(prepared[0]), quickly():
        prepared[1].restore()
        yield prepared[1]


def one(pattern):
    return sorted(Path("runs").glob(pattern))[0]


def selected(name):
    checkpoint = json.loads(Path(RESULTS, "sweep.json").read_text())["selected"]["ours"]["1"]
    return Path("runs/trials", checkpoint["trial"], f"{name}-{checkpoint['epoch']:04}.safetensors")


def test_a_slice_of_the_campaign(campaign):
    outcomes = campaign.play(range(12))
    assert (outcomes["FAILED"], outcomes["error"] > 0, outcomes["result"] > 0) == (0, True, True)


@pytest.mark.parametrize(
    ("file", "harm", "command"),
    [
        (lambda: selected("parser"), "zeroed", "parse"),
        (lambda: selected("epoch"), "zeroed", "report"),
        (lambda: one("trials/*/epoch-0001*"), "deleted", "report"),
        (lambda: one("data/*/captions-train*"), "flipped", "more epochs"),
        (lambda: one("data/*/features-train.bin"), "flipped", "more epochs"),
        (lambda: one("gold/*"), "cut", "report"),
        (lambda: one("mlflow.db"), "cut", "sync"),
        (lambda: one("store.json"), "deleted", "status"),
    ],
)
def test_damage_that_matters_is_named_with_its_remedy(campaign, file, harm, command):
    assert campaign.round(file(), harm, command, random.Random(0)) == "error"


def test_report_writes_nothing_once_the_trials_are_gone(campaign):
    shutil.rmtree("runs/trials")
    assert (run(["report", RESULTS])[0], run(["verify"])[0], result_files()) == (2, 1, campaign.files)


def test_only_our_own_unchanged_files_are_removed(campaign):
    mine = Path(RESULTS, "trees/diora/seed1.test.txt")
    edited = Path(RESULTS, "trees/ours/seed2.dev.txt")
    mine.parent.mkdir()
    shutil.copy(Path(RESULTS, "trees/ours/seed1.test.txt"), mine)
    before = mine.read_text()
    assert run([*SWEEP, f"trees=diora={mine}"])[0] == 0
    edited.write_text("my notes")
    for arguments in ([*SWEEP, "seeds=1"], ["report", RESULTS]):
        assert run(arguments)[0] == 0
    assert (mine.read_text(), edited.read_text(), edited.with_name("seed2.test.txt").exists()) == (
        before,
        "my notes",
        False,
    )


def failing_at(call, real, error):
    calls = iter(range(1, 999))

    def function(*arguments):
        if next(calls) == call:
            raise error
        return real(*arguments)

    return function


def test_results_are_replaced_all_together_or_not_at_all(campaign, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(replacing, "write_atomically", failing_at(9, replacing.write_atomically, StorageError("full")))
        assert (run([*SWEEP, "seeds=1"])[0], result_files()) == (2, campaign.files)
    with monkeypatch.context() as patch:
        patch.setattr(replacing, "move", failing_at(3, replacing.move, OSError("the machine stops here")))
        assert run([*SWEEP, "seeds=1"])[0] == 2
    assert run(None)[1].splitlines()[1].startswith("0,ours,1,")
    assert (run(["verify"])[0], Path(RESULTS, "trees/ours/seed2.test.txt").exists()) == (0, False)


def test_after_the_states_are_pruned_the_count_of_epochs_is_what_will_be_trained(campaign):
    assert "(2 epochs)" in run([*SWEEP, "epochs=3", "--dry-run"])[1]
    run(["prune", "--states", "--yes"])
    assert "(6 epochs)" in run([*SWEEP, "epochs=3", "--dry-run"])[1]


def test_a_row_that_learned_nothing_is_flagged(campaign):
    assert "untrained: " not in run([*SWEEP, "train.learning_rate=0.1"])[1]
    assert "ours: untrained: the selected trees are those from before" in run([*SWEEP, "train.learning_rate=1e-30"])[1]


@pytest.mark.parametrize("name", ["format-1", "partit-format-1"])
def test_reading_an_older_store_changes_nothing_in_it(name, tmp_path, cli):
    store = shutil.copytree(ROOT / "tests/stores" / name, tmp_path / "runs")

    def state():
        return {path: path.stat().st_mtime_ns for path in store.rglob("*")}

    before = state()
    rows = list(json.loads((store / "sweeps/tiny/sweep.json").read_text())["selected"])
    *faults, _, unchecked, _ = cli("verify", expect=1).out.splitlines()
    assert "have no checksum" in unchecked
    assert all("/figures/" in fault for fault in faults)  # they were left out of the repository
    cli("status")
    cli("prune", "--dry-run")
    if name == "format-1":
        cli("compare", store / "sweeps/tiny", *rows[:2])
        cli("export", store / "sweeps/tiny", rows[0], "sent")
    assert state() == before


def test_features_that_are_rewritten_after_they_were_read_are_not_stored(data, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_MIN_SPILL_BYTES", 1)  # so that they are mapped, as large ones are
    corpus = read_source(data).corpus
    shards = Shards(tmp_path / "shards")
    assert corpus.fingerprint
    np.save(data / "train_ims.npy", np.load(data / "train_ims.npy") + 1)
    with pytest.raises(InputError, match=r"train_ims\.npy changed while it was in use"):
        shards.write(corpus)
    assert not shards.exist()


def test_part_images_that_are_rewritten_after_they_were_read_are_not_stored(partit):
    source = read_source(partit)
    (image, other, *_) = sorted(partit.glob("0.chair/train/0/*occluded.png"))
    shutil.copy(other, image)
    with pytest.raises(InputError, match="its images changed"):
        list(source.part_images())


def write_features(values):
    return lambda data: np.save(data / "train_ims.npy", values(np.load(data / "train_ims.npy")))


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (write_features(lambda features: 0 * features), "are all zero"),
        (write_features(lambda features: 0 * features + features[0]), "has the same features"),
        (write_features(lambda features: 1e6 * features), "far out of scale"),
        (lambda data: (data / "train_caps.txt").write_text("qq ww a\n" * 40), "67% of the training words"),
        (lambda data: shutil.copy(data / "test_caps.txt", data / "train_caps.txt"), "100% of the test sentences"),
    ],
)
def test_data_that_means_nothing_is_warned_of_before_training_and_under_the_table(campaign, tmp_path, change, doubt):
    data = shutil.copytree("data", tmp_path / "data")
    change(data)
    np.save(
        data / "train_ims.npy",
        np.load(data / "train_ims.npy")[: len((data / "train_caps.txt").read_text().splitlines())],
    )
    assert doubt not in run([*SWEEP, "--dry-run"])[2]
    _, out, err = run([*SWEEP, f"data={data}", "seeds=1", "epochs=1"])
    assert doubt in out
    assert doubt in err.partition("Data: ")[0]


def test_an_interval_stays_within_what_two_scores_can_differ_by():
    noise = np.random.default_rng(0).normal(size=(100, 2))
    one, other = (Resampled(np.array(scores), scores + noise) for scores in ([1.0, 9.0], [80.0, 88.0]))
    found = difference(one, Resampled(other.observed[:1], other.replicates[:, :1]))
    assert (found.low, found.value) == (-100, -75)


def test_a_norms_file_with_no_header_keeps_its_first_line(tmp_path):
    path = tmp_path / "norms.txt"
    path.write_text("dog\t4.5\t\nidea\t1.5\t\n")
    assert read_norms(path) == {"dog": 4.5, "idea": 1.5}
    path.write_text("dog\t4.5x\nidea\t1.5\n")
    with pytest.raises(InputError, match=r"line 1: the rating '4\.5x' is not a number"):
        read_norms(path)


@pytest.mark.ray
def test_too_little_virtual_memory_for_ray_is_one_line(data, tmp_path):
    limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "-", TREESWEEP]
    error = treesweep("sweep", "grid=baselines", f"data={data}", command=limited, cwd=tmp_path, expect=2).stderr
    assert error.partition("Starting Ray...\n")[2].count("\n") == 1
    assert "ulimit -v" in error
