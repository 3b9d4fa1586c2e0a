"""Grids with stages and categories, before anything is trained."""

import re

import pytest

from data_pipelines.sources.partit.categories import PART_NAMES
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan, with_stages
from tests.support import shared


def plan(*arguments):
    return make_plan(load_spec(arguments), data="d", word_vectors=None, categories=tuple(PART_NAMES))


def trials(*arguments):
    return with_stages(trial for trials in plan(*arguments).values() for trial in trials)


def ids(*arguments):
    return {trial.id for trial in trials(*arguments)}


def test_the_grids_share_their_trials():
    table2 = ids("grid=vlg_table2")
    assert ids("grid=vlg_table3") < table2
    assert {trial.configuration.name for trial in trials("grid=vlg_table4") if trial.id not in table2} == {
        "resnet_bert"
    }
    reused = {trial.configuration.name for trial in trials("grid=vlg_table5") if trial.id in table2}
    assert reused == {"l_pcfg_p", "left_branching", "right_branching"}
    assert ids("grid=partit", "only=on_lstm") == ids("grid=partit", "only=on_lstm_unbiased")
    assert ids("grid=partit", "only=l_pcfg,v_pcfg", "model.margin=9") == ids("grid=partit", "only=l_pcfg,v_pcfg")


def test_a_trial_starts_from_the_stages_of_its_own_seed_and_category():
    (trial,) = [each for each in plan("grid=vlg_table2")["vlgrammar"] if each.label == "vlgrammar/bed seed 3"]
    assert [stage.label for stage in with_stages(trial.stages)] == [
        "l_pcfg_p seed 3",
        "simclr/bed seed 3",
        "scan/bed seed 3",
    ]
    trial = plan("grid=vlg_table5")["vlgrammar"][0]
    assert [stage.train_on for stage in with_stages([trial])] == [None, *[("chair", "table")] * 3]
    assert trial.test_on is None


def test_a_longer_stage_is_another_start():
    assert ids("grid=partit", "only=l_pcfg_p", "epochs=2") == ids("grid=partit", "only=l_pcfg_p", "epochs=3")
    short, long = (plan("grid=partit", "only=l_pcfg", f"epochs={epochs}")["l_pcfg"][0] for epochs in (2, 3))
    assert short.id != long.id


def test_real_data_gets_the_papers_sizes_and_generated_data_a_preset_that_says_so():
    real = load_spec(["grid=vlg_table2", "data=partit"])
    small = load_spec(["grid=vlg_table2"])
    assert (real.preset, real.settings.seeds) == ((), 5)
    assert {trial.epochs for trial in trials("grid=vlg_table2", "data=partit") if trial.configuration.train} == {100}
    for configuration in real.with_stages():
        assert configuration.train == configuration.model.training
        assert configuration.model.model_fields_set <= {"shape", "splitting", "grounded"}
    assert {"model.image_side=32", "train.first_length=7 for l_pcfg_p", "least_crop=0.7 for simclr"} <= set(
        small.preset
    )
    assert not any(
        "epochs=" in line and "cosine" not in line for line in load_spec(["grid=vlg_table2", "epochs=2"]).preset
    )


@pytest.mark.parametrize(
    ("grid", "start", "end"),
    [
        (2, "Left-Branch\t", "Table 2: **"),
        (3, "SCAN\t41.3", "5.2.3 Image"),
        (4, "Baseline\t", "Table 4: **"),
        (5, "V-PCFG\t43.9", "5.2.5 Qual"),
    ],
)
def test_the_papers_figures_are_those_of_its_text(grid, start, end):
    text = shared("papers/hong2021.txt").read_text()
    lines = text[text.index(start) : text.index(end)].strip().splitlines()
    paper = load_spec([f"grid=vlg_table{grid}"]).paper
    assert [list(paper.figures(name).values()) for name in paper.rows] == [
        [float(cell) for cell in re.findall(r"\d+\.\d", line)] for line in lines
    ]


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ("[{name: b, model: pcfg, start: a}]", "b: start: unknown configuration 'a'"),
        (
            "[{name: a, model: pcfg, start: b}, {name: b, model: pcfg, start: a}]",
            "a starts from itself: a from b from a",
        ),
        ("[{name: a, model: pcfg, train_on: each}, {name: b, model: pcfg, start: a}]", "a has train_on: each"),
        ("[{name: a, model: baseline}, {name: b, model: pcfg, start: a}]", "only models that learn"),
        ("[{name: a, model: simclr}, {name: b, model: pcfg, start: a}]", "no weights in common"),
        (
            "[{name: a, model: pcfg, nonterminals: 5}, {name: b, model: pcfg, start: a}]",
            "[20, 256] in one and [5, 256]",
        ),
        ("[{name: a, model: scan}, {name: b, model: vision_pcfg, start: a, train_on: bag}]", "same sizes and train_on"),
        ("[{name: a, model: simclr, image_side: 32}, {name: b, model: scan, start: a}]", "different sides"),
        ("[{model: pcfg, train_on: chairs}]", "Did you mean 'chair'?"),
        ("[{model: pcfg, train_on: all+bag}]", "train_on is all, each, or"),
        ("[{model: pcfg, start: {a: b}}]", "unknown key"),
        ("[{model: pcfg, epochs: 9999}]", "over the limit"),
        ("[{model: pcfg, train.first_length: 1}]", "train.first_length=1 leaves no sentence"),
        ("[{model: onlstm, lstm_size: 15}]", "multiples of chunk_size"),
        ("[{model: vgnsl}]", "VG-NSL needs image features"),
        (
            str([{"name": f"s{n}", "model": "pcfg", "start": f"s{n + 1}"} for n in range(900)]),
            "limit of 8 earlier stages",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_an_impossible_grid_is_refused_before_training(cli, small_partit, tmp_path, configs, message):
    (tmp_path / "mine.yaml").write_text(f"configs: {configs}")
    assert message in cli("sweep", "grid=mine.yaml", f"data={small_partit}", expect=2).err
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_a_random_frozen_encoder_and_an_unfinished_schedule_draw_warnings(cli, small_partit, tmp_path):
    (tmp_path / "mine.yaml").write_text("configs: [{model: pcfg, grounded: true}, {model: simclr}]")
    printed = cli("sweep", "grid=mine.yaml", f"data={small_partit}", "--dry-run").err
    assert "grounded_pcfg: its encoder is never trained" in printed
    assert "simclr has 30 epochs, but its rate falls over train.cosine_epochs=100" in printed
    assert not cli("sweep", "grid=vlg_table4", f"data={small_partit}", "--dry-run").err


def test_models_of_parts_are_refused_on_captions(cli, data):
    assert "needs part images" in cli("sweep", "grid=partit", "only=simclr", f"data={data}", expect=2).err
    assert "train_on needs categories" in cli("sweep", "grid=partit", "only=l_pcfg", f"data={data}", expect=2).err


@pytest.mark.slow
def test_a_dry_run_lists_the_stages_and_writes_nothing(cli, small_partit, tmp_path):
    printed = cli("sweep", "grid=vlg_table5", f"data={small_partit}", "seeds=1", "--dry-run").out
    assert "8 trials: 0 done, 8 to run (602 epochs)" in printed
    assert re.search(r"^simclr +seed 1", printed, re.MULTILINE)
    assert not list(tmp_path.iterdir())
