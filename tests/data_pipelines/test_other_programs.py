"""Trees and tables in the forms that other programs and data sets use."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch

from data_pipelines.errors import InputError
from data_pipelines.features.word_vectors import VectorSource
from data_pipelines.formats.bracketed import read_trees
from data_pipelines.prepare.own_captions import read_own_captions
from data_pipelines.sources.layouts import read_source
from orchestrator.results.imported_trees import read_parse
from tests.support import Vocabulary, shared

GOLD = "(S (NP (DT a) (NN wren)) (VP (VBZ builds) (NP (CD 2) (NNS nests))) (. .))"
RIGHT = "( ( a wren ) ( builds ( 2 nests ) ) . )"


@pytest.fixture
def scored(cli, tmp_path):
    def run(gold, predicted, *options, expect=0):
        for name, text in {"gold": gold, "predicted": predicted}.items():
            (tmp_path / name).write_text(text + "\n")
        printed = cli("evaluate", "gold", "predicted", "--convention=pcfg", "--json", *options, expect=expect)
        return printed.err if expect else json.loads(printed.out) | {"warnings": printed.err}

    return run


@pytest.mark.parametrize(
    ("gold", "predicted", "options"),
    [
        (GOLD.replace(" 2", " 2\u00a01/2"), RIGHT.replace("2", "2\u00a01/2"), []),
        (GOLD.replace(" 2", " 2\u00a01/2"), RIGHT.replace("2", "2_1/2"), []),
        (GOLD.replace("DT a", "DT\u00a0a"), RIGHT, []),
        (
            GOLD.replace("(. .)", "(-RRB- ))").replace("(DT a)", "(-LRB- ()"),
            "( ( -LRB- wren ) ( builds ( 2 nests ) ) **RP** )",
            [],
        ),
        ("*x* a notice *x*\n\n( " + GOLD.replace(" (VP", "\n   (VP") + "\n)", RIGHT, []),
        ("<S ID=1>\n" + GOLD + "\n</S>", RIGHT, []),
        (GOLD, "((a wren) (builds (N nests)))", ["--punctuation=drop"]),
        (GOLD, "((a <unk>) (builds (N nests)))", ["--punctuation=kim"]),
        (GOLD, '{"tree": [["a", "wren"], ["builds", [2, "nests"]], "."]}', []),
    ],
)
def test_another_form_of_the_right_tree_scores_100(scored, gold, predicted, options):
    found = scored(gold, predicted, *options)
    assert (found["corpus_f1"], found["sentences"], found["warnings"]) == (100, 1, "")


@pytest.mark.parametrize("mark", ["(())", "", "(ROOT ())", "()"])
def test_a_failed_parse_counts_as_no_spans(scored, mark):
    found = scored("\n".join([GOLD] * 3), "\n".join([RIGHT, mark, RIGHT]))
    assert (found["corpus_f1"], found["sentences"]) == (80, 3)
    assert "line 2: no parse" in found["warnings"]


def test_missing_punctuation_is_not_scored_unless_it_is_dropped(scored, tmp_path):
    assert "add --punctuation drop" in scored(GOLD, "( ( a wren ) ( builds ( 2 nests ) ) )", expect=2)
    row = read_parse(tmp_path / "predicted", ["a , wren builds 2 nests ."], punctuation="drop")
    assert row.spans() == [[(0, 3), (0, 6), (3, 6), (4, 6)]]


@pytest.mark.parametrize("label", ["S+VP", "S-PRP::VP"])
def test_a_collapsed_chain_counts_for_each_of_its_labels(scored, label):
    found = scored(GOLD.replace("(VP", f"({label}"), RIGHT, "--labels=S,VP")
    assert (found["corpus_f1"], found["recall"]) == (100, {"S": 100, "VP": 100})


@pytest.mark.parametrize("line", ["(猫 (追 (红 球)))", "(a (b (c d)))"])
def test_tight_right_branching_trees_have_no_labels(tmp_path, line):
    (tmp_path / "trees").write_text("\n".join([line] * 30 + ["((a b) (c d))"]))
    assert {len(tree.words) for tree in read_trees(tmp_path / "trees")} == {4}


CASES = {
    **{
        "no-break-space": 50,
        "bare-brackets": 53.33,
        "joined-labels": 87.5,
        "tight-brackets": 64.52,
        "json-trees": 76.92,
    },
    **{"multi-line-trees": 69.57, "punctuation-removed": 63.16, "numbers-as-n": 75, "failed-parse": 61.54},
}


@pytest.mark.parametrize(("case", "f1"), CASES.items())
def test_the_shared_cases(cli, case, f1):
    folder = shared(f"cases/{case}")
    options = ["--punctuation=drop"] * ("punctuation" in case)
    printed = cli("evaluate", folder / "gold.txt", *folder.glob("predicted.*"), "--convention=pcfg", "--json", *options)
    assert json.loads(printed.out)["corpus_f1"] == pytest.approx(f1, abs=0.005)


TWO = ['"Mind the gap', 'a board of 12"']
KARPATHY = {"images": [{"filename": "x.jpg", "split": "restval", "sentences": [{"raw": text} for text in TWO]}]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stray.tsv", f"image\tcaption\nx.jpg\t{TWO[0]}\nx.jpg\t{TWO[1]}"),
        ("lists.jsonl", json.dumps({"image": "x.jpg", "caption": TWO})),
        ("pandas.csv", 'image,caption\nx.jpg,"' + str(TWO).replace('"', '""') + '"'),
        ("numpy.csv", 'image,caption\nx.jpg,"' + str(np.array(TWO)).replace('"', '""') + '"'),
        ("flickr.token.txt", f"x.jpg#0\t{TWO[0]}\nx.jpg#1\t{TWO[1]}"),
        ("results.csv", f"image_name| comment_number| comment\nx.jpg| 0| {TWO[0]}\nx.jpg| 1| {TWO[1]}"),
        ("dataset.json", json.dumps(KARPATHY)),
    ],
)
def test_a_table_gives_each_of_its_captions(tmp_path, name, text):
    (tmp_path / name).write_text(text + "\n")
    collection = read_own_captions(tmp_path / name, tmp_path / "photos")
    assert [caption.text for caption in collection.captions] == TWO
    assert str(collection.photographs["x.jpg"]) == f"{tmp_path}/photos/x.jpg"


def test_a_stray_quote_in_a_csv_names_its_line_and_a_long_cell_is_kept(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text(f"image,caption\nx.jpg,{TWO[0]}\nx.jpg,{TWO[1]}\n")
    with pytest.raises(InputError, match="line 2: its quotes do not pair up"):
        read_own_captions(file)
    file.write_text('image,caption\nx.jpg,"two\nlines"\n')
    assert read_own_captions(file).captions[0].text == "two\nlines"


def test_text_with_no_spaces_needs_a_tokeniser(cli, tmp_path, without_ray):
    (tmp_path / "text").write_text("\n".join(["小鸟在唱歌。", "小狗在GPU上跑。", "小鸟在树上。"]))
    assert "one token" in cli("prepare", "text", "first", "--train", "text", expect=2).err
    cli("prepare", "text", "out", "--train", "text", "--tokeniser", "characters")
    corpus = read_source(tmp_path / "out").corpus
    assert "小 狗 在 GPU 上 跑 。" in [text for texts in corpus.captions.values() for text in texts]
    assert corpus.tokeniser == "characters"


def test_letter_case_is_kept_if_that_is_asked(cli, tmp_path):
    (tmp_path / "text").write_text("".join(f"Sie sieht sie{' sie' * more}\n" for more in range(5)))
    for name, options, distinct in (("folded", [], 2), ("cased", ["--keep-case"], 3)):
        cli("prepare", "text", name, "--train", "text", "--tokeniser", "whitespace", *options)
        assert len(set(read_source(tmp_path / name).corpus.split("dev").sentences.ids)) == distinct


def test_a_treebanks_faults_name_the_option_or_the_line(cli, tmp_path):
    (tmp_path / "a.mrg").write_text(GOLD + "\n")
    (tmp_path / "b.mrg").write_text(GOLD + "\n(S (NP a\n   wren)\n" + GOLD)
    for given, message in {
        "--train a.mrg": "needs --train, --dev and --test",
        "--train a.mrg --dev a.* --test x": "a.mrg: it is in both --train and --dev",
        "--train a.mrg --dev *.txt --test x": "--dev *.txt: no such file",
        "--train b.mrg --dev a.mrg --test x": "b.mrg, line 2: unbalanced",
    }.items():
        assert message in cli("prepare", "treebank", "out", *given.split(), expect=2).err


def test_regions_are_averaged_and_that_is_said(data, cli):
    regions = np.random.default_rng(0).integers(9, size=(320, 4, 3)).astype(np.float16)
    np.save(data / "train_ims.npy", regions)
    assert np.array_equal(read_source(data).corpus.images["train"].features, regions.mean(1))
    assert "the mean over the 4 regions" in cli("sweep", "grid=baselines", f"data={data}", "--dry-run").err


@pytest.mark.parametrize("model", [["model=vgnsl"], ["model=vc_pcfg"], ["model=pcfg", "model.grounded=true"]])
def test_a_folder_needs_no_features_or_vocabulary_unless_its_model_does(data, cli, model):
    for name in ("train_ims.npy", "vocab.pkl"):
        (data / name).unlink()
    assert "40 test sentences)." in cli("sweep", "model=pcfg", f"data={data}", "--dry-run").out
    assert "has none" in cli("sweep", *model, f"data={data}", expect=2).err


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
def test_the_authors_vectors_may_be_a_torch_file_but_run_nothing(data, tmp_path, kind, zipped):
    path = data / "vocab.pkl.fasttext_embeddings.npy"
    words = len(read_source(data).corpus.vocabulary)
    matrix = np.arange(2.0 * words).reshape(-1, 2)
    torch.save(kind(matrix), path, _use_new_zipfile_serialization=zipped)
    vectors = VectorSource(read_source(data).corpus, tmp_path, own=path)
    assert np.array_equal(vectors.load().matrix, matrix)
    torch.save(shutil.rmtree, path)
    with pytest.raises(InputError, match="nor a plain matrix"):
        vectors.load()


def test_partits_dictionary_is_read_from_each_categorys_folder(partit):
    (partit / "partnet.dict.pkl").unlink(missing_ok=True)
    (partit / "0.chair/partnet.dict.pkl").write_bytes(pickle.dumps(Vocabulary(["splat"])))
    assert {"splat", "bag"} <= set(read_source(partit).corpus.vocabulary.words)
