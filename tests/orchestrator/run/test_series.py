"""Several data sets and sizes in one table, other test sets, and the commands that made them."""

import csv
import shutil
import statistics
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

import treesweep
from data_pipelines.errors import InputError
from data_pipelines.sources.sampling import with_sample
from orchestrator.cli import main
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_series, load_spec
from orchestrator.spec.plan import make_plan
from tests import support
from tests.support import demo, penn, write_data
from tests.sweep_support import training_in_process

GRID = """
protocol: field
seeds: 2
epochs: 1
model: {nonterminals: 3, preterminals: 4, rank: 3, symbol_size: 4}
train: {batch_size: 32, least_steps: 3}
configs:
  - {model: baseline, shape: edge}
  - {name: pupil, model: low_rank_pcfg, teachers: edge}
"""
SETS = "data=one,t,wo"


def write_inputs(folder):
    write_data(folder / "one", train=160, held_out=20)
    write_data(folder / "t,wo", train=96, held_out=30)
    (folder / "tiny.yaml").write_text(GRID)


def rows(folder):
    return list(csv.DictReader((folder / "results.csv").open()))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    write_inputs(folder)
    with pytest.MonkeyPatch.context() as patch, training_in_process():
        patch.chdir(folder)
        patch.setattr("signal.signal", lambda *_: None)
        assert main(["sweep", "grid=tiny.yaml", SETS, "train.sentences=all,40"]) == 0
    return folder


@pytest.fixture
def series(made, tmp_path, cli):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return SimpleNamespace(folder=tmp_path / "runs/sweeps/tiny", sweeps=tmp_path / "runs/sweeps", root=tmp_path)


def figures_in_mlflow(root, experiment):
    client = MlflowClient(f"sqlite:///{root}/runs/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id], "tags.level = 'configuration'")
    return {run.info.run_name: run.data.metrics for run in runs}


@pytest.mark.slow
def test_the_table_has_each_sets_own_figures_and_their_mean_everywhere(series):
    table = rows(series.folder)
    assert [row["config"] for row in table] == ["edge", "edge", "pupil", "pupil", "(baseline)", "(baseline)"]
    small, whole = table[2:4]
    own = [float(rows(series.sweeps / f"tiny.{name}.all")[1]["f1"]) for name in ("one", "t_wo")]
    assert [float(whole["one_f1"]), float(whole["t_wo_f1"])] == own
    assert float(whole["mean_f1"]) == pytest.approx(statistics.fmean(own), abs=1e-3)
    # 40 sentences are two batches, which are repeated to reach three steps.
    assert [(row["one_sentences"], row["one_steps"]) for row in (small, whole)] == [("40", "4"), ("160", "5")]
    assert treesweep.load(series.folder).table["mean_f1"][3] == float(whole["mean_f1"])
    assert figures_in_mlflow(series.root, "tiny")["pupil at 160 / 96"]["mean_f1"] == float(whole["mean_f1"])
    for name in ("results.tex", "results.md", "report.html"):
        assert f"{float(whole['mean_f1']):.1f}" in (series.folder / name).read_text()
    page = (series.folder / "report.html").read_text()
    assert "Learning curve on one" in page
    assert f"treesweep sweep grid=tiny.yaml {SETS} train.sentences=all,40" in page


@pytest.mark.slow
def test_a_sweep_of_one_set_reuses_its_trials_and_may_take_its_name(series, cli):
    assert "pupil" in cli("report", series.folder).out
    assert "Name one of them" in cli("parse", series.folder, "pupil", expect=2).err
    assert "0 to run" in cli("sweep", "grid=tiny.yaml", "data=t,wo").err
    assert not [*series.folder.glob("series.json"), *series.folder.rglob("*.kept.*"), *series.folder.rglob("curve-*")]
    cli("sweep", "grid=tiny.yaml", SETS)
    assert {path.name for path in series.folder.iterdir() if path.is_file()} == {
        "series.json",
        "report.html",
        *(f"results.{kind}" for kind in ("csv", "md", "tex")),
    }
    assert figures_in_mlflow(series.root, "tiny").keys() == {"edge", "pupil", "(baseline)"}
    cli("verify")


@pytest.mark.slow
def test_another_test_set_is_scored_as_the_sweeps_own_is_and_stays(series, cli):
    (series.root / "other.trees").write_text("\n".join(map(penn, demo().gold["test"].trees[:20])))
    part = series.sweeps / "tiny.one.all"
    assert "other F1" in cli("score", part, "other.trees").out
    assert [row["on_other_f1"] for row in rows(part)] == [row["f1"] for row in rows(part)]
    for row in rows(series.folder)[1::2]:
        assert row["one_on_other_f1"] == row["one_f1"]
    assert figures_in_mlflow(series.root, "tiny.one.all")["pupil"]["on_other_f1"] == float(rows(part)[1]["f1"])
    assert "treesweep score" in (part / "report.html").read_text()
    again = cli("sweep", "grid=tiny.yaml", "data=one", "name=tiny.one.all")
    assert ("other F1" in again.out, "Parsing" in again.err) == (True, False)
    assert "other F1" not in cli("score", part, "--remove", "other").out
    cli("verify")


@pytest.mark.ray
def test_the_sets_share_one_ray(tmp_path):
    write_inputs(tmp_path)
    printed = support.treesweep("sweep", "grid=tiny.yaml", SETS, "seeds=1", "cpus=1", cwd=tmp_path)
    assert printed.stderr.count("Starting Ray") == 1
    assert printed.stdout.splitlines()[2].split() == ["config", "seeds", "one", "t_wo", "mean"]


def test_each_sample_lies_inside_the_larger_and_has_only_its_own_words():
    small, large = (with_sample(demo(), size).corpus for size in (5, 50))
    assert (len(small.captions["train"]), len(large.captions["train"])) == (5, 50)
    assert set(small.images["train"].rows) < set(large.images["train"].rows)
    assert set(small.vocabulary.words[4:]) <= set(" ".join(small.captions["train"]).lower().split())
    assert small.captions["test"] == demo().corpus.captions["test"]
    assert with_sample(demo(), 10**9) is demo()


def test_a_file_of_trees_teaches_a_sample_its_own_sentences(tmp_path, data):
    (tmp_path / "all.txt").write_text(
        "".join(f"( {line} )\n" for line in (data / "train_caps.txt").read_text().splitlines())
    )
    arguments = ["model=low_rank_pcfg", f"data={data}", f"teachers=file({tmp_path}/all.txt)", "train.sentences=9"]
    sweep = load_sweep(load_spec([*arguments, f"out={tmp_path}/runs"]), dry_run=True)
    (trees,) = sweep.teacher_trees.values()
    assert trees.lengths.tolist() == sweep.train.sentences.lengths.tolist()


@pytest.mark.parametrize(
    "grid",
    [
        "data: [a/x, b/x]\ntrain: {sentences: [20, 10]}\nmodel: pcfg",
        "data: a/x,b/x\nconfigs: [{model: baseline}, {model: pcfg, train.sentences: [10, 20]}]",
    ],
)
def test_a_grid_file_may_hold_the_lists(grid, tmp_path):
    (tmp_path / "g.yaml").write_text(grid)
    sweeps = load_series([f"grid={tmp_path}/g.yaml"]).sweeps
    assert [spec.settings.name for _, spec in sweeps] == ["g.a-x.10", "g.a-x.20", "g.b-x.10", "g.b-x.20"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("train.sentences=0", "expected numbers of sentences"),
        ("only=-*", "leaves no configuration"),
        ("only=-egde", "edge"),
    ],
)
def test_a_faulty_list_is_refused(argument, message):
    with pytest.raises(InputError, match=message):
        load_series(["grid=best", argument])


@pytest.mark.parametrize(
    ("only", "names"), [("-*_no_punct", ["edge", "class_edge", "focused_pcfg"]), ("focused*,!*punct", ["focused_pcfg"])]
)
def test_only_can_leave_rows_out(only, names):
    assert [row.name for row in load_spec(["grid=best", f"only={only}"]).configurations] == names


def test_the_treebank_grid_shares_the_recipes_trials():
    best, treebank = (load_spec([f"grid={grid}", "data=x", "only=focused_pcfg"]) for grid in ("best", "treebank"))
    first, second = (make_plan(spec, data="d", word_vectors=None)["focused_pcfg"][0] for spec in (best, treebank))
    assert (first.id, first.epochs) == (second.id, second.epochs)
