"""Tables 2 to 4, the figures and `treesweep report`, on the generated corpus and without Ray."""

import csv
import re
import shutil
from collections import Counter
from itertools import product
from statistics import fmean

import numpy as np
import pytest
import torch

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Images, Split
from data_pipelines.sources.demo import NOUNS
from models.config import Inputs
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import unit
from models.vgnsl.plain import hinge_and_reward
from orchestrator.reports.analysis import analysis_table
from orchestrator.reports.formats import written
from orchestrator.results.analysis.disputes import disputes
from orchestrator.results.analysis.neighbours import hessel_scores
from orchestrator.results.analysis.replacement import with_nouns_replaced
from orchestrator.results.analysis.study import Study
from orchestrator.selection.agreement import self_f1
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from tests.models.vgnsl_support import sentences_of
from tests.support import demo, shared
from tests.sweep_support import reported, scored, train_here


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("analysis")


def study_of(store, grid, *arguments):
    common = [
        f"out={store}",
        "seeds=3",
        "epochs=2",
        "train.max_length=6",
        "only=original_hi,1_ws_mean_hi,2_ws_mean_hi,original_hi_second",
    ]
    common[-1] = common[-1] if grid == "table2" else "only=original_hi,1_ws_mean_hi"
    sweep = train_here(f"grid={grid}", *common, *arguments)
    return Study(sweep, scored(sweep).configs)


def row_of(table, name):
    return dict(zip(table.header, next(row for row in table.rows if row[0] == name), strict=True))


def test_only_the_second_seeds_are_new():
    def trials(grid):
        plan = make_plan(load_spec([f"grid={grid}"]), data="d", word_vectors="v")
        return {trial.id: trial for trials in plan.values() for trial in trials}

    assert trials("table3").keys() == trials("table4").keys() < trials("table5").keys()
    new = [trial for key, trial in trials("table2").items() if key not in trials("table5")]
    assert sorted(trial.seed for trial in new) == sorted([6, 7, 8, 9, 10] * 4)


def test_the_papers_figures_are_those_of_its_text():
    text = shared("papers/kojima2020.txt").read_text()

    def ours(grid):
        return re.findall(r"\d+\.\d+", str(load_spec([f"grid={grid}"]).settings.analysis.paper.rows))

    def theirs(start, end):
        return re.findall(r"\d+\.\d+", text[text.index(start) : text.index(end)])

    assert sorted(ours("table2")) == sorted(theirs("Basic Setting\t72", "Table 2: Self"))
    assert ours("table3") == theirs("Turney et al. (2011)\t", "Table 3: Pearson")
    assert ours("table4") == theirs("Basic Setting\therd", "Table 4: F_1")


@pytest.mark.slow
def test_agreement_is_the_mean_over_pairs_across_the_two_groups(store):
    study = study_of(store, "table2")
    table = written(analysis_table(study))
    for column, name in (("2_ws_mean", "2_ws_mean_hi"), ("upper bound", "original_hi_second")):
        pairs = product(study.seeds(name), study.seeds("original_hi"))
        expected = fmean(self_f1([study.trees(seed, "dev") for seed in pair], "vgnsl") for pair in pairs)
        assert row_of(table, "hi")[column] == f"{expected:.1f}"
    assert row_of(table, "basic")["upper bound"] == "-"
    assert table.rows[3] == ["  (paper's)", "78.2", "80.3", "91.8"]
    seeds = study.seeds("original_hi")
    first = [study.sweep.store.trial(seed.trial.id).trees(1, "dev") for seed in seeds]
    assert study.results["original_hi"].agreement[None][0] == pytest.approx(self_f1(first, "vgnsl"))


@pytest.mark.slow
def test_a_correlation_is_over_the_commonest_words_that_the_norms_have(store, tmp_path):
    counts = Counter(" ".join(demo().corpus.captions["train"]).split())
    rated = {word: len(word) for word in counts if word != "a"}
    (tmp_path / "mine.tsv").write_text("".join(f"{word}\t{rating}\n" for word, rating in rated.items()))
    study = study_of(store, "table3", f"norms={tmp_path / 'mine.tsv'}", "analysis.word_sets=20")
    table = written(analysis_table(study))
    words = [word for word, _ in counts.most_common(20) if word in rated]
    rows = [study.corpus.vocabulary.ids[word] for word in words]
    ratings = [rated[word] for word in words]
    values = [np.corrcoef(tags[rows, 0], ratings)[0, 1] for tags in study.word_tags("1_ws_mean_hi")]
    assert row_of(table, "mine.tsv")["words"] == "19 of 20"
    assert row_of(table, "mine.tsv")["hi"] == f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"
    assert all("±" in row_of(table, name)["hi"] for name in ("Hessel et al.", "the reference model"))


def test_a_tags_sign_does_not_depend_on_how_the_model_happened_to_start():
    torch.manual_seed(0)
    parser = VGNSLConfig(dim=1, embedding_size=8).build(Inputs(9, 1)).parser()
    before = parser.word_tags().copy()
    with torch.no_grad():
        parser.tags.neg_()
        parser.scorer.weight.neg_()
    assert np.array_equal(parser.word_tags(), before)
    assert np.array_equal(before, parser.tags.numpy() * np.sign(parser.scorer.weight.sum().item()))


def test_a_words_reward_is_that_of_the_plain_form():
    torch.manual_seed(0)
    model = VGNSLConfig(embedding_size=8, margin=0.05).build(Inputs(9, 3))
    features = torch.randn(4, 3)
    rewards = model.word_rewards(Split(sentences_of([[4], [5], [6], [4]]), Images(features.numpy(), np.arange(4))))
    spans = list(unit(model.network.embed(torch.tensor([4, 5, 6, 4]))))
    plain = hinge_and_reward(model.network.project(features), spans, 0.05)[1].tolist()
    assert max(plain) > 0
    np.testing.assert_allclose(rewards[4:8], [(plain[0] + plain[3]) / 2, plain[1], plain[2], np.nan], atol=1e-6)


def test_hessels_score_equals_its_definition():
    chance = np.random.RandomState(0)
    features = chance.randn(120, 4).astype(np.float32)
    rows = [[4 if image[0] > 0.5 else 5, 6 + chance.randint(2)] for image in features]
    twice = Split(sentences_of(rows * 2), Images(np.tile(features, (2, 1)), np.arange(240)))
    directions = features / np.linalg.norm(features, axis=1, keepdims=True)
    nearest = (-directions @ directions.T).argsort(1)[:, 1:51]
    for word, score in zip((4, 6), hessel_scores(twice, np.array([4, 6])), strict=True):
        images = {image for image, words in enumerate(rows) if word in words}
        assert score == pytest.approx(
            fmean(len(images & set(nearest[image])) for image in images) / (50 * len(images) / 120)
        )


def test_only_nouns_are_replaced():
    replaced = with_nouns_replaced(sentences_of([[4, 5], [6, 7], [8]]), [["DET", "NOUN"], [], ["NOUN"]], 9)
    assert replaced.ids.tolist() == [4, 9, 6, 7, 9]


def test_the_noun_is_the_best_by_mean_rank_and_the_odd_seed_can_be_left_out(store, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        """extends: table4
analysis:
  rows:
    - {name: hi, variants: 1_ws_mean_hi, reference: original_hi}
    - {name: odd, variants: 1_ws_mean_hi, reference: original_hi, without_outlier: true}"""
    )
    study = study_of(store, tmp_path / "mine.yaml")
    table = written(analysis_table(study))
    seeds = study.seeds("1_ws_mean_hi")
    assert row_of(table, "hi")["noun"].removesuffix("s") in NOUNS
    assert row_of(table, "hi")["reference, before"] == f"{study.results['original_hi'].row().summary['f1']:.1f}"
    by_seed = study.results["1_ws_mean_hi"].row().by_seed
    kept = max(
        ([seed for seed in seeds if seed is not odd] for odd in seeds),
        key=lambda two: self_f1([study.trees(seed, "dev") for seed in two], "vgnsl"),
    )
    assert row_of(table, "odd")["1_ws_mean, before"] == f"{fmean(by_seed[seed.trial.seed]['f1'] for seed in kept):.1f}"

    first, second = study.nouns_by_concreteness(study.word_tags("1_ws_mean_hi"))[:2]
    tags = np.zeros((3, len(study.counts), 1))
    tags[:, first, 0] = [2, 2, 2]
    tags[:, second, 0] = [1, 1, 99]
    assert study.nouns_by_concreteness(tags)[:2] == [first, second]


def test_a_dispute_needs_each_group_to_agree_within_itself():
    left = [(0, end) for end in range(2, 7)]
    right = [(start, 6) for start in range(5)]

    def parse(*trees):
        return Brackets.from_spans([6] * 3, trees)

    found = disputes([parse(left, left, left), parse(left, left, right)], [parse(left, right, right)] * 2, 3)
    assert [(line.row, line.trees, line.within, line.between) for line in found] == [
        (1, (tuple(left), tuple(right)), 100, 0)
    ]


@pytest.mark.slow
def test_every_figure_is_written_and_the_report_is_made_again_from_the_store(store, cli, tmp_path):
    study = study_of(store, "table2")
    _, folder = reported(study.sweep)
    names = ["f1", "word-tags", "nouns", "extreme-nouns", "disputes", "learning-curves", "agreement-by-epoch"]
    names.append("loss-curves")
    assert {path.name for path in folder.glob("figures/*")} == {
        f"{name}.{kind}" for name in names for kind in ("png", "pdf")
    }
    rows = [row for row in csv.DictReader((folder / "analysis.csv").read_text().splitlines()) if row["value"]]
    assert [(row["setting"], row["data"]) for row in rows] == [("hi", "generated demo corpus")] * 3

    moved = (
        shutil.copytree(store, tmp_path / "moved", ignore=shutil.ignore_patterns("state.*", "*.html")) / "sweeps/table2"
    )
    assert "upper bound" in cli("report", moved).out
    assert (moved / "report.html").read_bytes() == (folder / "report.html").read_bytes()
    (moved / "inputs.json").write_text("{}")
    assert "inputs.json: damaged" in cli("report", moved, expect=2).err
    (moved / "inputs.json").unlink()
    assert "Run the sweep's command again" in cli("report", moved, expect=2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: table4", "needs part-of-speech tags"),
        (
            "extends: table3\nanalysis: {rows: [{name: a, variants: original_hi, reference: original_hi}]}",
            "needs 1-d tags",
        ),
        (
            "extends: table3\nanalysis: {rows: [{name: a, variants: 1_ws_mean_hi, reference: original}]}",
            "unknown configuration",
        ),
        ("extends: table2\nanalysis: {columns: [a]}", "as many variants as there are columns"),
        ("extends: table3\nnorms: absent.tsv", "absent.tsv: cannot be read"),
    ],
)
def test_an_analysis_that_cannot_be_made_is_refused_before_training(cli, data, tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    assert message in cli("sweep", "grid=mine.yaml", f"data={data}", expect=2).err
