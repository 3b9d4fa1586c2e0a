"""Training and results on objects, without Ray."""

import csv
import json
import shutil
from itertools import product

import numpy as np
import pytest

from data_pipelines.brackets import Brackets
from data_pipelines.sources.layouts import read_source
from data_pipelines.trees import brackets_of
from orchestrator.results.analysis.part_examples import examples
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import array_key, trees_key
from orchestrator.training.loop import train
from tests.support import TINY, random_brackets
from tests.sweep_support import reported, training_data

pytestmark = pytest.mark.slow

SMALL = [*TINY, "model.word_size=10", "model.lstm_size=10", "model.latent_size=2", "model.nonterminals=4"]


def workload_of(out, data, *arguments):
    return load_sweep(
        load_spec(["grid=partit", f"out={out}", f"data={data}", "seeds=1", "epochs=1", *SMALL, *arguments])
    )


def report(workload):
    """The rows of results.csv, by configuration, category and modality, and the notes."""
    tables, folder = reported(workload)
    rows = csv.DictReader((folder / "results.csv").read_text().splitlines())
    return {(row["config"], row["category"], row["modality"]): row for row in rows}, "\n".join(tables[-1].notes)


def run(workload):
    data = training_data(workload)
    for trial in workload.pending():
        list(train(trial, data, workload.store.trial(trial.id)))
    return report(workload)


def learned(out):
    return {path.relative_to(out): path.read_bytes() for path in out.glob("trials/*/[ps]*.safetensors")}


@pytest.fixture
def bags(partit):
    for name in ("0.chair", "1.table", "2.bed"):
        shutil.rmtree(partit / name)
    return partit


def test_an_interrupted_sweep_without_gold_learns_the_same_bytes(tmp_path, bags, text_model):
    arguments = ["epochs=2", f"text_model={text_model}"]
    run(workload_of(tmp_path / "whole", bags, *arguments))
    for path in bags.glob("*/*/*/*_spans.txt"):
        path.unlink()
    workload = workload_of(tmp_path / "parts", bags, *arguments)
    data = training_data(workload)
    for trial in workload.pending():
        for _ in range(trial.epochs):
            next(train(trial, data, workload.store.trial(trial.id)))
    assert learned(tmp_path / "parts") == learned(tmp_path / "whole")
    rows, notes = report(workload)
    assert rows["vlgrammar", "all", "vision"]["corpus_f1"] == ""
    assert "Gold, vision: none" in notes


def test_a_trial_begins_where_its_stages_ended(tmp_path, bags):
    workload = workload_of(tmp_path, bags, "only=vlgrammar", "train.learning_rate=0.1")
    data = training_data(workload)
    (trial,) = workload.plan["vlgrammar"]
    with pytest.raises(RuntimeError, match="starts from l_pcfg_p seed 1, which did not finish"):
        next(train(trial, data, workload.store.trial(trial.id)))
    run(workload)
    language, scan = (workload.store.trial(stage.id) for stage in trial.stages)
    assert workload.store.trial(trial.id).trees(0, "test") == language.trees(1, "test") != language.trees(0, "test")
    model = trial.configuration.model.build(workload.inputs)
    weights = scan.parser(1)
    model.start(data.split_for(trial, "train"), weights)
    assert model.vision.grammar.head.weight.equal(weights["head.weight"])
    assert all(value.equal(weights[f"encoder.{name}"]) for name, value in model.encoder.state_dict().items())


def test_limits_apply_to_training_only_and_are_counted(tmp_path, small_partit):
    """sustcsonglin/TN-PCFG, issue 3."""
    workload = workload_of(
        tmp_path, small_partit, "only=vlgrammar_no_scan", "train_on=all", "train.max_length=12", "train.max_parts=8"
    )
    over = (workload.train.sentences.lengths > 12) | (workload.train.objects.counts > 8)
    notes = run(workload)[1]
    assert f"{over.sum()} of 30 items are too long to train on, even in the last epoch (vlgrammar_no_scan)" in notes
    assert "21 objects scored" in notes
    assert "21 sentences scored" in notes


def test_a_curriculum_lets_longer_captions_in_by_epoch():
    (configuration,) = load_spec(["grid=coco_grammars", "only=neural_pcfg"]).configurations
    assert [configuration.train.in_epoch(epoch).max_length for epoch in (1, 2, 15)] == [10, 13, 45]


def test_a_loss_of_nan_fails_its_trial_and_is_never_scored(tmp_path, bags):
    workload = workload_of(tmp_path, bags, "only=l_pcfg_p", "train.learning_rate=1e30", "train.batch_size=2")
    with pytest.raises(FloatingPointError, match="NaN or infinite in epoch 1"):
        run(workload)
    row = report(workload)[0]["l_pcfg_p", "all", "language"]
    assert (row["seeds"], row["missing_seeds"], row["corpus_f1"]) == ("0", "1", "")


def test_short_items_score_as_the_convention_says_and_are_counted(tmp_path, bags):
    """sustcsonglin/TN-PCFG, issue 6."""
    for number, (text, spans) in enumerate([("Bag", "[]"), ("A bag", "[[0, 1]]"), ("A big bag", "[[0, 1], [0, 2]]")]):
        (bags / f"3.bag/test/{number}/utterance.txt").write_text(text)
        (bags / f"3.bag/test/{number}/lan_spans.txt").write_text(spans)
    rows, notes = run(workload_of(tmp_path, bags, "only=right_branching,l_pcfg_p"))
    row = rows["right_branching", "bag", "language"]
    assert (float(row["corpus_f1"]), float(row["sentence_f1"])) == pytest.approx((0, 200 / 3), abs=1e-3)
    assert float(rows["l_pcfg_p", "bag", "language"]["sentence_f1"]) > 66
    assert "3 sentences scored, 2 of them of one or two words" in notes


def test_baselines_and_models_share_the_punctuation_setting(tmp_path, bags):
    """yikangshen/Ordered-Neurons, issue 4. Without the commas there is one tree, which no row can get wrong."""
    for folder in bags.glob("3.bag/test/*"):
        (folder / "utterance.txt").write_text("bag, , strap,")
        (folder / "lan_spans.txt").write_text("[[1, 2], [1, 3], [0, 3], [0, 4]]")
    for punctuation in ("keep", "drop"):
        rows, notes = run(workload_of(tmp_path, bags, "only=*_branching,on_lstm", f"scoring.punctuation={punctuation}"))
        scores = [
            float(rows[name, "all", "language"]["sentence_f1"])
            for name in ("left_branching", "right_branching", "on_lstm")
        ]
        assert scores == [100] * 3 if punctuation == "drop" else max(scores[:2]) < 100
        assert ("punctuation dropped" in notes) == (punctuation == "drop")


def test_the_releases_filter_is_an_option(tmp_path, bags):
    (bags / "3.bag/test/0/utterance.txt").write_text("bag " * 46)
    (bags / "3.bag/test/0/lan_spans.txt").write_text(json.dumps([[0, last] for last in range(1, 46)]))
    (bags / "3.bag/test/1/utterance.txt").write_text("a flat tree")
    (bags / "3.bag/test/1/lan_spans.txt").write_text("[[0, 2]]")
    assert "3 objects scored" in run(workload_of(tmp_path, bags, "only=left_branching"))[1]
    notes = run(workload_of(tmp_path, bags, "only=left_branching", "scoring.items=release"))[1]
    assert "1 objects scored" in notes
    assert "2 more left out" in notes


def test_a_rerun_removes_its_own_stale_files_and_no_others(tmp_path, bags):
    run(workload_of(tmp_path, bags, "only=vlgrammar_no_scan"))
    folder = tmp_path / "sweeps/partit"
    assert (folder / "results.tex").read_text().count("pcfg convention") == 4
    assert (folder / "figures/vlgrammar_no_scan.png").exists()
    theirs = {folder / "figures/mine.png", folder / "trees/vlgrammar_no_scan/seed1.test.scored.txt"}
    for path in theirs:
        path.touch()
    run(workload_of(tmp_path, bags, "only=left_branching"))
    assert {*folder.glob("figures/[mv]*"), *folder.glob("trees/vlgrammar_no_scan/*")} == theirs


def store_predictions(workload, trial, epoch, trees, clusters=None):
    """Stand in for training. `trees` gives the part trees of a split's objects."""
    folder = workload.store.trial(trial.id)
    found = {}
    arrays = {}
    for split in ("dev", "test"):
        objects = workload.source.corpus.split(split).of_categories(trial.test_on).objects
        found[trees_key(split, "vision")] = trees(objects)
        arrays[array_key(split, "clusters")] = np.arange(objects.counts.sum()) % (clusters or 3)
    folder.write_epoch(epoch, {"loss": 1.0}, found, arrays)


def test_cluster_sizes_are_reported_and_a_collapse_is_flagged(tmp_path, small_partit):
    """wvangansbeke/Unsupervised-Classification, issue 55."""
    workload = workload_of(tmp_path, small_partit, "only=v_pcfg")
    for trial in workload.plan["v_pcfg"]:
        for epoch in (0, 1):
            store_predictions(
                workload,
                trial,
                epoch,
                lambda objects: random_brackets(objects.counts.tolist(), 0),
                1 if trial.category == "bed" else 2,
            )
    rows, notes = report(workload)
    bed = rows["v_pcfg", "bed", "vision"]
    bag = rows["v_pcfg", "bag", "vision"]
    assert bed["accuracy"] == bed["commonest"]
    assert [len(row["cluster_sizes"].split()) for row in (bed, bag)] == [1, 2]
    assert notes.count("one cluster has") == 1
    assert "v_pcfg: collapsed: one cluster has 100% of the parts (bed, seed 1)" in notes


def test_objects_have_controls_a_consensus_row_and_imported_trees(tmp_path, bags):
    grid = tmp_path / "grid.yaml"
    grid.write_text("model: pcfg\nconfigs:\n- {name: seen, grounded: true, train_on: each}\n- {model: baseline}\n")
    captions = read_source(bags).corpus.captions["test"]
    (tmp_path / "flat.txt").write_text("".join(f"( {caption} )\n" for caption in captions))
    settings = ["images=real,shuffled,random", "consensus.of=right_branching", f"trees={tmp_path}/flat.txt"]
    rows, _ = run(workload_of(tmp_path, bags, f"grid={grid}", "seeds=2", *settings))
    for modality in ("language", "vision"):
        assert rows["consensus", "bag", modality]["corpus_f1"] == rows["right_branching", "bag", modality]["corpus_f1"]
    assert rows["flat", "all", "language"]["flags"] == "imported"
    controls = csv.DictReader((tmp_path / "sweeps/grid/controls.csv").read_text().splitlines())
    assert [(row["config"], row["control"]) for row in controls] == [("seen", "shuffled"), ("seen", "random")]
    assert len({value for path, value in learned(tmp_path).items() if path.name.startswith("state")}) == 6


def test_unseen_categories_play_no_part_in_selection(tmp_path, small_partit):
    workload = workload_of(
        tmp_path, small_partit, "only=v_pcfg,left_branching", "train_on=bag+bed", "seeds=2", "epochs=2"
    )
    for trial in workload.plan["v_pcfg"]:
        for epoch in range(3):

            def trees(objects, trial=trial, epoch=epoch):
                """The seeds agree on the unseen chairs and tables in epoch 1, and on the rest in epoch 2."""
                agree = np.isin(objects.categories, ["bag", "bed"]) == (epoch == 2)
                seeds = np.where(agree, 0, 10 * trial.seed + epoch)
                return Brackets.concatenate(
                    [random_brackets([n], int(s)) for n, s in zip(objects.counts, seeds, strict=True)]
                )

            store_predictions(workload, trial, epoch, trees)
    rows, notes = report(workload)
    assert rows["v_pcfg", "chair", "vision"]["selected_epochs"] == "2 2"
    assert "These rows are trained and selected on bag and bed alone: v_pcfg." in notes
    assert set(training_data(workload).split_for(trial, "train").objects.categories) == {"bag", "bed"}


@pytest.mark.parametrize(("growth", "selected"), [(40, "2 2"), (0.1, "3 3")])
def test_the_start_of_a_curriculum_is_not_selected(tmp_path, small_partit, growth, selected):
    arguments = ["only=l_pcfg_p", "seeds=2", "epochs=3", "train.first_length=7", f"train.length_growth={growth}"]
    workload = workload_of(tmp_path, small_partit, *arguments)
    for trial, epoch in product(workload.plan["l_pcfg_p"], range(4)):
        lengths = {split: workload.source.corpus.split(split).sentences.lengths.tolist() for split in ("dev", "test")}
        # The seeds agree fully in epoch 1 and in epoch 2, and a tie would go to the earlier.
        seed = epoch if epoch < 3 else 10 * trial.seed
        trees = {split: random_brackets(counts, seed) for split, counts in lengths.items()}
        workload.store.trial(trial.id).write_epoch(epoch, {"loss": 1.0}, trees)
    assert report(workload)[0]["l_pcfg_p", "all", "language"]["selected_epochs"] == selected


def test_the_gold_itself_scores_100_and_all_pools_the_categories(tmp_path, small_partit):
    workload = workload_of(tmp_path, small_partit, "only=left_branching")
    source = workload.source
    objects = workload.source.corpus.objects["test"]
    gold = {"vision": {}, "clusters": {}, "retrieval": {}}
    for category in source.corpus.categories:
        rows = objects.rows_of((category,))
        trees = [source.parts.part_trees["test"].trees[row] for row in rows]
        gold["vision"][category] = brackets_of(trees)
        gold["clusters"][category] = np.unique([name for tree in trees for name in tree.words], return_inverse=True)[1]
        gold["retrieval"][category] = np.stack([np.eye(len(rows), 8) * (category == "chair")] * 2, axis=1)
    figures = {}
    for task in (task for task in tasks_of(workload) if task.output.name in gold):
        pieces = gold[task.output.name]
        assert not task.rows("gold", {1: {"chair": pieces["chair"]}})[-1].summary
        pieces["all"] = task.output.join(list(pieces.values()))
        figures |= {
            (row.key.category, name): row.summary[name]
            for row in task.rows("gold", {1: pieces})
            for name in row.summary
        }
    assert {value for (_, name), value in figures.items() if name in ("corpus_f1", "sentence_f1", "accuracy")} == {100}
    retrieval = {category: value for (category, name), value in figures.items() if name == "text_to_image"}
    assert retrieval == {"chair": 100, "table": 12.5, "all": 56.25}

    shown = workload_of(tmp_path, small_partit, "only=left_branching", "show=1.table/test/3")
    (example,) = examples(shown, {"vision": gold["vision"]["all"]})
    assert sorted(example.gold.part_spans) == example.predicted.part_spans
    assert len(example.images) == len(list(small_partit.glob("1.table/test/3/*occluded.png")))
