from dataclasses import replace

import numpy as np
import pytest

from data_pipelines.features.controls import with_images
from orchestrator.spec.controls import real_of
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from orchestrator.training.packs import can_train_together
from orchestrator.workload.workload import TrainingData
from tests.support import demo


def test_shuffled_images_are_the_same_images_with_other_captions():
    real = demo().corpus.split("train")
    shuffled = with_images(real, "shuffled", 1)
    assert shuffled.sentences is real.sentences
    assert shuffled.images.features is real.images.features
    assert sorted(shuffled.images.rows) == sorted(real.images.rows)
    assert np.mean(shuffled.images.rows == real.images.rows) < 0.01


def test_random_features_have_the_scale_of_the_real_ones_and_nothing_else():
    real = demo().corpus.split("train")
    ours = with_images(real, "random", 1).images.features
    theirs = real.images.features
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.1)
    assert (abs(ours.mean(0) - theirs.mean(0)) < 0.1 * theirs.std(0)).all()
    assert abs(np.corrcoef((ours - ours.mean(0)).ravel(), theirs.ravel())[0, 1]) < 0.02


def test_objects_are_shuffled_within_their_category_and_noise_is_fixed(objects_split):
    real = objects_split[0]
    shuffled = with_images(real, "shuffled", 1)
    noisy = with_images(real, "random", 1)
    assert shuffled.texts is real.texts
    assert (shuffled.objects.categories == real.objects.categories).all()
    assert sorted(shuffled.objects.ids) == sorted(real.objects.ids)
    assert list(shuffled.objects.ids) != list(real.objects.ids)
    images = noisy.pixels.read(np.array([3, 4, 3]))
    assert (images[0] == images[2]).all()
    assert (images[0] != images[1]).mean() > 0.9 < (images[0] != real.pixels.read(np.array([3]))[0]).mean()


def test_each_seed_has_its_own_shuffle_of_the_training_set_alone():
    spec = load_spec(["grid=controls", "only=1_*", "seeds=2"])
    real, shuffled, _ = make_plan(spec, data="d", word_vectors="w").values()
    data = TrainingData({name: demo().corpus.split(name) for name in ("train", "dev")}, None)
    rows = [data.split_for(trial, "train").images.rows.tolist() for trial in (real[0], *shuffled, shuffled[0])]
    assert rows[0] == data.splits["train"].images.rows.tolist() != rows[1] != rows[2]
    assert rows[1] == rows[3]
    assert data.split_for(shuffled[0], "dev") is data.splits["dev"]
    assert can_train_together(real[0])
    assert not can_train_together(shuffled[0])
    table5 = make_plan(load_spec(["grid=table5", "only=1_mhi_max*"]), data="d", word_vectors="w")
    assert real[0].id == table5[real[0].group][0].id != shuffled[0].id


def test_only_grounded_rows_get_controls_and_so_do_their_grounded_stages(tmp_path):
    grid = tmp_path / "grid.yaml"
    grid.write_text(
        "model: pcfg\nconfigs:\n- {name: text}\n- {name: seen, grounded: true, start: text}\n"
        "- {name: tuned, start: seen}\n- {model: baseline}\n"
    )
    rows = load_spec([f"grid={grid}", "images=Real, shuffled"]).configurations
    assert [row.name for row in rows] == ["text", "seen", "seen_shuffled", "tuned", "tuned_shuffled", "right_branching"]
    assert [stage.name for stage in rows[4].with_stages()] == ["text", "seen_shuffled", "tuned_shuffled"]
    assert [real_of(row, rows) for row in rows] == [None, None, rows[1], None, rows[3], None]
    assert real_of(rows[2], [replace(rows[1], stages=())]) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("grid=baselines images=random", "none of these learns from images"),
        ("grid=controls images=real,shufled", "'shuffled'"),
    ],
)
def test_faulty_controls_are_refused(cli, arguments, message):
    assert message in cli("sweep", *arguments.split(), expect=2).err
