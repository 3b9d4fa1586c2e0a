"""Real sweeps with stages, through Ray Data, Tune and MLflow."""

import csv
import json
import shutil
import zlib

import mlflow.pyfunc
import pytest
from mlflow import MlflowClient

from data_pipelines.formats.bracketed import parse_tree, read_trees
from data_pipelines.sources.layouts import read_source
from data_pipelines.trees import brackets_of, format_tree
from orchestrator.parsers.loading import load_selected
from orchestrator.results.snapshot import load_snapshot
from tests.support import TINY, decoded, treesweep

pytestmark = pytest.mark.ray


def rows_of(folder, name="results.csv"):
    return list(csv.DictReader((folder / name).read_text().splitlines()))


def test_results_have_a_row_for_each_category_and_modality(swept_objects):
    rows = {(row["config"], row["category"], row["modality"]): row for row in rows_of(swept_objects.results)}
    both = ["left_branching", "right_branching", "vlgrammar", "vlgrammar_no_scan"]
    language = ["on_lstm", "on_lstm_unbiased"]
    names = {
        "vision": [*both, "v_pcfg", "v_pcfg_lg"],
        "language": [*both, *language, "l_pcfg_p", "l_pcfg", "l_pcfg_vg"],
    }
    assert set(rows) == {
        (name, category, kind) for kind in names for name in names[kind] for category in ("all", "chair", "bag")
    }
    for row in rows.values():
        assert all(0 <= float(row[name]) <= 100 for name in ("corpus_f1", "corpus_f1_std", "sentence_f1", "self_f1"))
        assert (row["seeds"], row["data"], row["convention"]) == ("2", "generated PartIt", "pcfg")
    assert rows["vlgrammar", "chair", "vision"]["paper_corpus_f1"] == "56.4"
    assert json.loads((swept_objects.results / "selection.json").read_text())["vlgrammar/bag"].keys() == {"1", "2"}


def test_consensus_and_compare_pool_the_categories(swept_objects, cli):
    results = swept_objects.results
    rows = {row["config"]: row for row in rows_of(results) if (row["category"], row["modality"]) == ("all", "vision")}
    seeds = [brackets_of(read_trees(results / f"trees/v_pcfg/seed{seed}.test.vision.txt")) for seed in (1, 2)]
    voted = load_snapshot(results).consensus(seeds, "test")
    assert brackets_of(read_trees(results / "consensus/v_pcfg.test.vision.txt")) == voted
    assert rows["left_branching"]["consensus_f1"] == rows["left_branching"]["corpus_f1"]
    top = max(rows.values(), key=lambda row: float(row["corpus_f1"]))
    assert top["may_be_best"] == str(int(float(top["over_baseline"]) >= 0))
    assert 0 <= float(rows["v_pcfg"]["oracle_f1"]) <= 100
    found = json.loads(cli("compare", results, "vlgrammar", "v_pcfg", "--json").out)
    assert found["modality"] == "vision"
    assert found["b"] == pytest.approx(float(rows["v_pcfg"]["corpus_f1"]), abs=1e-3)
    assert "no kind of tree in common" in cli("compare", results, "l_pcfg", "v_pcfg", expect=2).err


def test_what_was_left_out_is_in_the_result(swept_objects):
    paths = [row["path"] for row in rows_of(swept_objects.results, "problems.csv")]
    assert [path.rpartition("/")[0] for path in paths] == ["0.chair/train/3", "3.bag/test/1"]
    assert all(path in swept_objects.printed.stderr for path in paths)
    for text in (swept_objects.printed.stdout, (swept_objects.results / "results.tex").read_text()):
        assert "Objects left out: 1" in text
        assert "10 sentences scored, 0 of them of one or two words, 1 more left out" in text


def test_corpus_and_sentence_f1_each_keep_to_their_columns(swept_objects, cli, tmp_path):
    """nyu-mll/PRPN-Analysis, issue 2. The written trees, scored again, give the figure of each column."""
    trees = swept_objects.results / "trees"
    gold = read_source(swept_objects.folder / "data").parts.part_trees["test"].trees

    (tmp_path / "gold.txt").write_text(
        "\n".join(format_tree(tree.words, [node[:2] for node in tree.nodes]) for tree in gold)
    )
    files = [trees / f"vlgrammar/seed{seed}.test.vision.txt" for seed in (1, 2)]
    scores = [json.loads(cli("evaluate", "gold.txt", file, "--convention", "pcfg", "--json").out) for file in files]
    row = next(row for row in rows_of(swept_objects.results) if row["config"] == "vlgrammar")
    table = [line.split(" | ") for line in (swept_objects.results / "results.md").read_text().splitlines()]
    printed = dict(zip(table[2], next(cells for cells in table if cells[0].startswith("| vlgrammar")), strict=True))
    for name, column in (("corpus_f1", "all C"), ("sentence_f1", "all I")):
        mean = (scores[0][name] + scores[1][name]) / 2
        assert float(row[name]) == pytest.approx(mean, abs=1e-3)
        assert printed[column].startswith(f"{mean:.1f} ±")


def test_ray_data_decodes_the_images_as_a_plain_loop_does(swept_objects, tmp_path):
    (streamed,) = swept_objects.folder.glob("runs/data/*/pixels-16.bin")
    assert (
        streamed.read_bytes()
        == decoded(read_source(swept_objects.folder / "data"), tmp_path / "plain", 16).path.read_bytes()
    )


def test_another_grid_on_the_raw_folder_trains_nothing_again(swept_objects, cli, monkeypatch):
    monkeypatch.chdir(swept_objects.folder)
    result = cli("sweep", "grid=vlg_table3", *swept_objects.arguments, "data=data")
    assert "20 trials: 20 done, 0 to run" in result.err
    assert "(commonest part)" in result.out
    assert all(float(row["accuracy"]) > 0 for row in rows_of(swept_objects.results.with_name("vlg_table3")))


def test_mlflow_has_a_run_for_each_configuration_and_trial(swept_objects):
    client = MlflowClient(f"sqlite:///{swept_objects.folder}/runs/mlflow.db")
    runs = client.search_runs(
        [client.get_experiment_by_name("vlg_table2").experiment_id], "params.config = 'vlgrammar'"
    )
    by_name = {run.info.run_name: run.data for run in runs}
    assert sorted(by_name) == [
        "vlgrammar",
        *(f"vlgrammar/{name} seed {seed}" for name in ("bag", "chair") for seed in (1, 2)),
    ]
    row = next(row for row in rows_of(swept_objects.results) if row["config"] == "vlgrammar")
    assert by_name["vlgrammar"].metrics["vision_all_corpus_f1"] == float(row["corpus_f1"])
    assert {"contrastive_loss", "vision_bag_corpus_f1", "language_dev_f1_by_epoch"} <= by_name[
        "vlgrammar/bag seed 2"
    ].metrics.keys()
    parent = next(run.info.run_id for run in runs if run.info.run_name == "vlgrammar")
    logged = {artifact.path for artifact in client.list_artifacts(parent, "figures")}
    assert {"figures/vlgrammar.png", "figures/learning-curves.pdf", "figures/agreement-by-epoch.png"} <= logged
    assert {run.tags["generated_data"] for run in by_name.values()} == {"true"}


@pytest.mark.parametrize("name", ["on_lstm", "on_lstm_unbiased", "l_pcfg_vg/chair", "vlgrammar/chair"])
def test_parse_gives_the_sweeps_trees(swept_objects, cli, tmp_path, name):
    chairs = [(swept_objects.folder / f"data/0.chair/test/{number}/utterance.txt").read_text() for number in range(8)]
    (tmp_path / "text.txt").write_text("\n".join(chairs))
    stored = (swept_objects.results / "trees" / name.partition("/")[0] / "seed1.test.txt").read_text().splitlines()
    assert cli("parse", swept_objects.results, name, "text.txt").out.splitlines() == stored[:8]


def test_mlflow_has_a_model_for_each_parser_of_sentences_and_category(swept_objects, cli, tmp_path):
    client = MlflowClient(f"sqlite:///{swept_objects.folder}/runs/mlflow.db")
    models = client.search_logged_models([client.get_experiment_by_name("vlg_table2").experiment_id])
    by_group = {model.params["config"]: model for model in models}
    parsing = {row["config"] for row in rows_of(swept_objects.results) if row["modality"] == "language"}
    groups = json.loads((swept_objects.results / "selection.json").read_text())
    assert sorted(model.params["config"] for model in models) == sorted(
        group for group in groups if group.partition("/")[0] in parsing
    )
    text = "A bag/sack with two long, thin handles."
    (tmp_path / "text.txt").write_text(text)
    for group in ("vlgrammar/bag", "l_pcfg_vg/chair", "on_lstm_unbiased"):
        expected = cli("parse", swept_objects.results, group, "text.txt").out.splitlines()
        assert mlflow.pyfunc.load_model(by_group[group].artifact_location).predict([text]) == expected


def test_a_glob_passes_over_what_does_not_parse_sentences(swept_objects):
    members = load_selected(swept_objects.results, "v*/bag", None, ensemble=True).members
    assert [type(member.model).__name__ for member in members] == ["VLGrammar"] * 4


def test_a_grammar_gives_labelled_trees_and_samples(swept_objects, cli, tmp_path):
    """sustcsonglin/TN-PCFG, issues 7 and 11; nikitakit/self-attentive-parser, issue 14."""
    (tmp_path / "text.txt").write_text("a ( big ) chair\nlegs\n")
    (tmp_path / "trees.txt").write_text(cli("parse", swept_objects.results, "l_pcfg_p", "text.txt", "--labelled").out)
    first, second = read_trees(tmp_path / "trees.txt")
    assert (first.words, second.words) == (["a", "(", "big", ")", "chair"], ["legs"])
    assert [label[:2] for _, _, label in first.nodes] == ["NT"] * 4

    def sample(*options):
        return cli("sample", swept_objects.results, "vlgrammar/bag", "--count", 5, *options).out.splitlines()

    assert [" ".join(parse_tree(line, labelled=True).words) for line in sample("--labelled")] == sample()
    assert len(sample()) == 5
    assert sample() != sample("--draw", 2)
    assert "is not a grammar" in cli("sample", swept_objects.results, "on_lstm", expect=2).err
    assert "does not parse sentences" in cli("parse", swept_objects.results, "v_pcfg/bag", "text.txt", expect=2).err


def test_a_failed_stage_fails_what_starts_from_it_and_nothing_else(small_partit, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        """configs:
  - {name: first, model: pcfg, train.learning_rate: 1e30}
  - {name: second, model: pcfg, start: first}
  - {model: baseline}"""
    )
    arguments = ["grid=mine.yaml", f"data={small_partit}", "seeds=1", "epochs=1", "only=second,right*", *TINY]
    result = treesweep("sweep", *arguments, "cpus=1", cwd=tmp_path, expect=1)
    assert "failed: first seed 1: FloatingPointError" in result.stderr
    assert "failed: second seed 1: RuntimeError: it starts from first seed 1" in result.stderr
    scored = {row["config"] for row in rows_of(tmp_path / "runs/sweeps/mine") if row["corpus_f1"]}
    assert scored == {"right_branching"}


def test_an_image_whose_damage_no_checksum_shows_is_named(small_partit, tmp_path):
    path = next(shutil.copytree(small_partit, tmp_path / "data").glob("2.bed/train/0/*occluded.png"))
    content = path.read_bytes()
    start = content.index(b"IDAT")
    end = start + 4 + int.from_bytes(content[start - 4 : start])
    chunk = b"IDAT".ljust(end - start, b"\xff")
    path.write_bytes(content[:start] + chunk + zlib.crc32(chunk).to_bytes(4) + content[end + 4 :])
    result = treesweep("sweep", "grid=partit", "data=data", "only=simclr", "cpus=1", *TINY, cwd=tmp_path, expect=2)
    assert f"error: 2.bed/train/0/{path.name}: corrupt image" in result.stderr


def test_the_report_is_made_again_from_a_moved_store(swept_objects, cli, tmp_path):
    moved = shutil.copytree(swept_objects.folder / "runs", tmp_path / "moved") / "sweeps/vlg_table2"
    (moved / "report.html").unlink()
    assert cli("report", moved).out == swept_objects.printed.stdout
    for name in ("report.html", "results.csv", "problems.csv", "statistics.md"):
        assert (moved / name).read_bytes() == (swept_objects.results / name).read_bytes(), name
