"""A look inside every kind of grammar, and its trees in other programs' forms."""

import shutil
from collections import Counter
from xml.etree import ElementTree

import nltk
import numpy as np
import pytest
import torch
import yaml

import treesweep
from data_pipelines.batching import batch_of
from data_pipelines.corpus import Split
from data_pipelines.sentences import Vocabulary
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.prepared import read_gold
from data_pipelines.text.text_input import TextInput
from data_pipelines.trees import Tree
from models.registry import config_class
from models.samples import sample_for
from orchestrator.results.analysis.symbols import Agreement, count_symbols, label_agreement, tag_agreement
from tests.orchestrator.parsers.test_one_way_in import block
from tests.support import set_line, write_data
from tests.sweep_support import reported, train_here

GRAMMARS = ["pcfg", "vc_pcfg", "lc_pcfg", "low_rank_pcfg", "pcfg_ensemble"]
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def grammars(tmp_path_factory, text_model):
    folder = tmp_path_factory.mktemp("grammars")
    data = write_data(folder / "data", train=64, held_out=12)
    set_line(data / "train_caps.txt", 1, " ".join([MARKUP] * 20))
    grid = {"protocol": "field", "seeds": 1, "epochs": 1, "train": {"steps": 1}, "configs": list(map(block, GRAMMARS))}
    (folder / "all.yaml").write_text(yaml.safe_dump(grid))
    arguments = [f"grid={folder}/all.yaml", f"out={folder}/runs", f"text_model={text_model}"]
    bare = shutil.copytree(data, folder / "bare", ignore=shutil.ignore_patterns("*_trees.txt"))
    reported(train_here(*arguments, f"data={bare}", "name=bare", "only=pcfg_ensemble"))
    return reported(train_here(*arguments, f"data={data}"))[1]


@pytest.mark.slow
@pytest.mark.parametrize("row", GRAMMARS)
def test_every_grammar_is_inspected_and_its_words_stay_text(grammars, row, cli):
    printed = cli("inspect", grammars, row).out
    page = (grammars / f"inspect/{row}-seed1.html").read_text()
    for text in (printed, page):
        assert all(part in text for part in ("Preterminals", "NT", "Sampled sentences", "V-measure"))
    assert ("<script" in page, "&lt;script&gt;" in page, "Symbols against gold labels" in page) == (False, True, True)


@pytest.mark.slow
def test_it_needs_no_gold(grammars, cli, tmp_path):
    printed = cli("inspect", grammars.with_name("bare"), "pcfg_ensemble", "--out", "page.html").out
    assert ("Nonterminals" in printed, "gold" in (tmp_path / "page.html").read_text().partition("<body>")[2]) == (
        True,
        False,
    )


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [[], ["--labelled"]])
def test_the_penn_form_goes_through_nltk_and_back(grammars, cli, tmp_path, labelled):
    lines = ["a dog ( a small one ) , sleeps on <b> a sofa .", "dog !", "cat"]
    (tmp_path / "in.txt").write_text("\n".join(lines))
    penn = cli(
        "parse", grammars, "pcfg_ensemble", "in.txt", "--tokenized", "--penn", "--svg", "trees.svg", *labelled
    ).out
    ours = treesweep.load_parser(grammars, "pcfg_ensemble").parse(lines, tokenized=True, labelled=bool(labelled))
    assert penn.splitlines() == [tree.penn() for tree in ours]
    assert [tree.to_nltk().leaves() for tree in ours] == [line.split() for line in lines]
    theirs = [nltk.Tree.fromstring(line) for line in penn.splitlines()]
    assert [len(tree.pos()) for tree in theirs] == [len(line.split()) for line in lines]
    (tmp_path / "back.txt").write_text("\n".join(tree.pformat(margin=20) for tree in theirs))
    (tmp_path / "ours.txt").write_text("\n".join(treesweep.Tree(tree.words, tree.spans).__str__() for tree in ours))
    assert '"corpus_f1": 100.0' in cli("evaluate", "back.txt", "ours.txt", "--json").out
    for picture in ((tmp_path / "trees.svg").read_text(), ours[0]._repr_svg_()):
        assert "<b>" in [node.text for node in ElementTree.fromstring(picture).iter()]


def test_symbols_are_counted_and_held_against_gold():
    words = ["a", "dog", ",", "sleeps", "."]
    nodes = [(0, 1, "T1"), (1, 2, "T2"), (3, 4, "T2"), (0, 2, "NT1"), (0, 5, "NT2")]
    symbols = count_symbols([words], [nodes])
    assert (symbols["T2"].yields, symbols["NT2"].rules) == ({"dog": 1, "sleeps": 1}, {"NT1 T2": 1})
    assert label_agreement(Gold([Tree(words, [(0, 3, "NP"), (0, 5, "S")])], ""), [nodes]).counts == {("NT1", "NP"): 1}
    measures = Agreement(Counter({("T1", "N"): 3, ("T1", "V"): 1, ("T2", "V"): 4, ("T2", "(none)"): 9})).measures()
    assert list(measures.values()) == pytest.approx([87.5, 56.16, 62.5], abs=0.01)


def test_a_batch_gives_its_words_as_the_model_reads_them():
    text = TextInput(Vocabulary.of(["a dog"]), tokens="words", direction="left")
    split = Split(text.read(text.encode([["A", "dog"], ["12", ",", "Quokkas", "."]])))
    assert batch_of(split, np.array([1, 0]), torch.device("cpu")).words == [["Quokkas", "12"], ["dog", "A"]]


@pytest.mark.parametrize("family", GRAMMARS)
def test_a_grammar_can_start_from_word_vectors(family):
    settings = {key: value for key, value in block(family).items() if key not in ("name", "model", "max_words")}
    config = config_class(family)(**settings, pretrained_words=True)
    split, inputs = sample_for(config, objects=False)
    inputs.word_vectors[11] = inputs.word_vectors[10]
    model = config.build(inputs)
    model.start(split, {})
    model.take_word_vectors(inputs.word_vectors)
    tables = [weight for name, weight in model.named_parameters() if "emission" in name and len(weight) >= 60]
    assert all(torch.allclose(table[10], table[11], atol=1e-6) for table in tables if table.dim() == 2)
    assert tables and not torch.allclose(tables[0][10], tables[0][12])


def test_a_prepared_treebank_is_compared_with_its_own_tags(tmp_path):
    (tmp_path / "dev_trees.txt").write_text("(IP-MAT (PP (NP (N 本)) (P を)) (VB 買う))\n")
    gold = read_gold(tmp_path / "dev_trees.txt", ["本 を 買う"], "keyaki")
    found = tag_agreement(gold, [[(0, 1, "T1"), (1, 2, "T2"), (2, 3, "T3")]])
    assert found.counts == {("T1", "N"): 1, ("T2", "P"): 1, ("T3", "VB"): 1}
