import json
import sys

import pytest

from data_pipelines.sentences import Vocabulary
from data_pipelines.storage.files import read_lines
from data_pipelines.trees import format_trees
from models.baselines.config import BaselineConfig
from models.config import Inputs
from tests.support import shared, treesweep


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(gold, predicted, *options, expect=0):
        for name, lines in (("gold.txt", gold), ("predicted.txt", predicted)):
            (tmp_path / name).write_text("\n".join(lines) + "\n")
        printed = cli("evaluate", "gold.txt", "predicted.txt", "--json", *options, expect=expect)
        return json.loads(printed.out or "{}") | {"stderr": printed.err}

    return run


@pytest.mark.slow
@pytest.mark.parametrize("gold_file", ["test_trees.txt", "test_ground-truth.txt"])
@pytest.mark.parametrize(
    ("convention", "shape", "corpus", "sentence", "recall"),
    [
        ("vgnsl", "left_branching", 23.32, 24.27, {"NP": 42.53, "VP": 0.12, "PP": 0.09, "ADJP": 5.13}),
        ("vgnsl", "right_branching", 21.36, 22.93, {"NP": 23.34, "VP": 21.06, "PP": 17.04, "ADJP": 3.42}),
        ("pcfg", "left_branching", 13.64, 14.22, None),
        ("pcfg", "right_branching", 11.43, 12.80, None),
    ],
)
def test_trivial_baselines_on_mscoco(evaluate, gold_file, convention, shape, corpus, sentence, recall):
    folder = shared("data/coco")
    captions = read_lines(folder / "test_caps.txt")
    parse = BaselineConfig(shape=shape).build(Inputs(1, 1)).parse(Vocabulary.of([]).encode(captions))
    scores = evaluate(read_lines(folder / gold_file), format_trees(captions, parse), "--convention", convention)
    assert (scores["corpus_f1"], scores["sentence_f1"]) == pytest.approx((corpus, sentence), abs=0.005)
    assert scores["sentences"] == 5000
    if recall and gold_file == "test_trees.txt":
        assert {label: scores["recall"][label] for label in recall} == pytest.approx(recall, abs=0.005)


GOLD = ["(S (NP (D a) (N b)) (S (VP (V c) (N d) (N e))))", "(NP (D a) (N b))", "(N a)", "(S (N a) (V b) (N c))"]
PREDICTED = ["( ( a b ) ( ( c d ) e ) )", "( a b )", "a", "( a ( b c ) )"]


def test_the_two_conventions_by_hand(evaluate):
    vgnsl, pcfg = (evaluate(GOLD, PREDICTED, "--convention", name) for name in ("vgnsl", "pcfg"))
    assert vgnsl["corpus_f1"] == pytest.approx(200 * 5 / (5 + 7))
    assert vgnsl["sentence_f1"] == pytest.approx(100 * (6 / 7 + 1 + 1 + 2 / 3) / 4)
    assert pcfg["corpus_f1"] == pytest.approx(200 * 2 / (2 + 4))
    assert pcfg["sentence_f1"] == pytest.approx(100 * (4 / 5 + 1 + 1 + 0) / 4)
    assert (pcfg["sentences"], pcfg["short_sentences"], pcfg["recall"]) == (4, 2, {"NP": 100, "S": 100, "VP": 100})


def test_punctuation_is_a_token_unless_dropped(evaluate):
    gold = ["( ( a & b ) c . )", "( . ! )"]
    predicted = ["( ( a & b ) ( c . ) )", "( . ! )"]
    assert evaluate(gold, predicted)["corpus_f1"] == pytest.approx(600 / 7)
    assert evaluate(gold, predicted, "--punctuation", "drop")["corpus_f1"] == 100


def test_letter_case_escapes_and_unk_are_the_same_words(evaluate):
    assert evaluate(["(S (X A) (X -LRB-) (X yak))"], ["( a **LP** <unk> )"])["corpus_f1"] == 100


def test_a_line_with_other_tokens_is_reported_and_left_out(evaluate):
    scores = evaluate(["( ( a b ) c )", "( bat . , )", "( d e )"], ["( ( a b ) c )", "( bat. , )", "( d e )"])
    assert (scores["sentences"], scores["left_out"], scores["corpus_f1"]) == (2, 1, 100)
    assert "gold.txt, line 2" in scores["stderr"]


def test_files_of_different_sentences_are_refused(evaluate):
    assert "has 4 trees, but predicted.txt has 3" in evaluate(GOLD, PREDICTED[:3], expect=2)["stderr"]
    assert "not of the same sentences" in evaluate(GOLD, PREDICTED[::-1], expect=2)["stderr"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"ray", "mlflow", "torch", "numpy"}),
        (["sweep", "--help"], {"ray", "mlflow", "torch", "numpy"}),
        (["evaluate", "tree.txt", "tree.txt"], {"ray", "mlflow", "torch"}),
        (["sweep", "grid=table5", "--dry-run"], {"ray", "mlflow"}),
        (["sweep", "grid=search", "--dry-run"], {"ray", "mlflow"}),
    ],
)
@pytest.mark.slow
def test_quick_commands_import_nothing_heavy(tmp_path, arguments, unwanted):
    (tmp_path / "tree.txt").write_text("( a b )")
    log = treesweep(*arguments, command=[sys.executable, "-X", "importtime", "-m", "orchestrator"], cwd=tmp_path).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & unwanted


TREEBANK = """\
(S (NP (DT the) (NN dog)) (: --) (VP (VBZ costs) (NP ($ $) (CD 5))) (. .))
(S (VP (VB go)) (. !))
(S (NP (PRP it)) (VP (VBZ runs) (SBAR (IN as) (S (NP (PRP we)) (VP (VBP watch))))))
"""
PARSES = "( ( ( the dog ) ( -- ( ( costs $ ) 5 ) ) ) . )\n( go ! )\n( it ( runs ( ( as we ) watch ) ) )\n"


def scores_on_treebank(cli, tmp_path, *options):
    (tmp_path / "gold.txt").write_text(TREEBANK)
    (tmp_path / "parses.txt").write_text(PARSES)
    return json.loads(cli("evaluate", "gold.txt", "parses.txt", "--convention", "pcfg", "--json", *options).out)


def test_kims_rules_drop_by_tag_and_skip_sentences_of_one_word(cli, tmp_path):
    scores = scores_on_treebank(cli, tmp_path, "--punctuation", "kim", "--labels", "sbar,VP")
    # "the dog costs 5" has both of its two spans, and the last sentence two of its three.
    assert (scores["sentences"], scores["left_out"]) == (2, 1)
    assert scores["corpus_f1"] == pytest.approx(80)
    assert scores["sentence_f1"] == pytest.approx((100 + 200 / 3) / 2)
    assert scores["recall"] == {"SBAR": 100, "VP": 100}


def test_a_length_limit_counts_the_tokens_that_are_scored(cli, tmp_path):
    scores = scores_on_treebank(cli, tmp_path, "--punctuation", "kim", "--max-length", "4")
    assert (scores["sentences"], scores["corpus_f1"]) == (1, 100)
