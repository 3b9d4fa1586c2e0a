"""`treesweep prepare coco` and `captions`, with their jobs run in this process."""

import codecs
import csv
import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from data_pipelines.formats.bracketed import parse_tree
from data_pipelines.prepare.collection import ImagePlace
from data_pipelines.prepare.gold_parser import GoldParser
from data_pipelines.prepare.image_features import ImageEncoder, open_photograph
from data_pipelines.sources.layouts import read_source
from data_pipelines.text.tokenise import tokenise
from tests.prepare_support import write_coco
from tests.support import demo, shared

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_ray")]
TEXTS = ['A "big" cat, (asleep).', "=1+1 <script> 50% & more_", "Two dogs;\na ball", "A man's hat", "x y", "z"]
ROWS = [
    {"caption": text, "image": f"i{number // 2}", "features": [number // 2, 0.5], "split": split}
    for number, (text, split) in enumerate(zip(TEXTS, ["train", "train", "val", "val", "test", "test"], strict=True))
]


@pytest.fixture
def coco(tmp_path, cli, image_model):
    folder = write_coco(tmp_path / "coco")

    def prepare(*options, out="set", expect=0):
        return cli("prepare", "coco", folder, out, "--image-model", image_model, *options, expect=expect)

    prepare.folder = folder
    return prepare


def write_rows(path, rows=ROWS, **dialect):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), **dialect)
            writer.writeheader()
            writer.writerows(rows)
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_tokens_are_as_the_authors_are():
    assert (
        " ".join(tokenise("A \"stop\"  sign (red).\nIt isn't Mr. Li's."))
        == "A `` stop '' sign ( red ) . It is n't Mr. Li 's ."
    )


def test_the_authors_captions_come_back_from_their_raw_form():
    lines = shared("data/coco/dev_caps.txt").read_text().splitlines()
    raw = [line.replace(" .", ".").replace(" ,", ",").replace(" 's", "'s") for line in lines]
    differing = [line for text, line in zip(raw, lines, strict=True) if tokenise(text) != line.split()]
    # Their NLTK left `..` on its word, and they escaped square brackets.
    assert [line[-7:] for line in differing if ".." not in line and "**" not in line] == ["St . ``"]


def test_a_split_is_seeded_and_by_image(coco, tmp_path):
    def images(out, *options):
        coco("--no-gold", *options, out=out)
        return json.loads((tmp_path / out / "photographs.json").read_text())

    first = images("a")
    assert [len(names) for names in first.values()] == [32, 4, 4]
    assert len({name for names in first.values() for name in names}) == 40
    assert images("b") == first != images("c", "--seed", "2")
    assert np.bincount(read_source(tmp_path / "a").corpus.images["dev"].rows).tolist() == [3] * 4


def test_a_karpathy_file_decides_the_splits(coco, tmp_path):
    names = ["train"] * 20 + ["restval"] * 10 + ["val"] * 5 + ["test"] * 4
    (tmp_path / "k.json").write_text(
        json.dumps({"images": [{"cocoid": n + 1, "split": s} for n, s in enumerate(names)]})
    )
    for options, sizes in (([], [60, 15, 12]), (["--restval", "--held-out", "2"], [90, 6, 6])):
        coco("--no-gold", "--split-file", "k.json", *options)
        assert [len(captions) for captions in read_source(tmp_path / "set").corpus.captions.values()] == sizes
    (tmp_path / "k.json").write_text('{"images": [{"split": "train"}]}')
    assert (
        "k.json: not Karpathy's dataset_coco.json: images.0.cocoid"
        in coco("--no-gold", "--split-file", "k.json", expect=2).err
    )


def test_missing_and_truncated_photographs_are_named_and_their_captions_counted(coco, tmp_path):
    (coco.folder / "train2017/000000000003.jpg").unlink()
    cut = coco.folder / "val2017/000000000040.jpg"
    whole = cut.read_bytes()
    cut.write_bytes(whole[:-40])
    printed = coco("--no-gold")
    assert "000000000003.jpg: cannot be read" in printed.err
    assert "000000000040.jpg: corrupt image" in printed.err
    assert "Captions left out: 6" in printed.out
    assert "Captions left out in preparation: 6" in read_source(tmp_path / "set").notes[-1]
    cut.write_bytes(whole)
    assert "Captions left out: 3" in coco("--no-gold").out


def test_a_preparation_that_is_stopped_resumes_to_the_same_bytes(coco, cli, tmp_path, without_ray, benepar_model):
    coco("--parser", benepar_model, out="whole/set")
    jobs = len(without_ray.done)
    without_ray.done.clear()
    without_ray.stop_after = 2
    coco("--parser", benepar_model, out="parts/set", expect=130)
    assert "did not finish" in cli("sweep", "grid=baselines", "data=parts/set", expect=2).err
    without_ray.stop_after = None
    coco("--parser", benepar_model, out="parts/set")
    assert len(without_ray.done) == jobs == 4
    assert contents(tmp_path / "parts/set") == contents(tmp_path / "whole/set")


def test_a_missing_parser_says_how_to_go_on_and_gold_can_be_added_later(coco, tmp_path, without_ray, benepar_model):
    message = coco("--parser", "benepar_absent", expect=2).err
    assert "benepar.download('benepar_en3')" in message
    assert "--no-gold" in message
    coco("--no-gold")
    before = read_source(tmp_path / "set")
    without_ray.done.clear()
    coco("--parser", benepar_model)
    after = read_source(tmp_path / "set")
    assert (before.gold, before.corpus.fingerprint) == ({}, after.corpus.fingerprint)
    assert [key.partition("-")[0] for key in without_ray.done] == ["trees"]
    # nikitakit/self-attentive-parser, issue 87.
    assert after.gold["test"].source == f"benepar 0.2.0, model {benepar_model.name}"


def test_benepar_keeps_off_a_gpu_that_torch_lists_but_cannot_use(benepar_model, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("data_pipelines.features.devices.why_unusable", lambda: "it is too old")
    monkeypatch.setattr("torch.nn.Module.cuda", lambda _: pytest.fail("it took the GPU"))
    assert "birds" in GoldParser(str(benepar_model))([["four", "birds"]])[0]


def test_benepar_labels_our_own_tokens(benepar_model):
    parser = GoldParser(str(benepar_model))
    gold = demo().gold["test"].trees[:50]
    lines = parser([tree.words for tree in gold])
    found = [set(parse_tree(line, labelled=True).nodes) for line in lines]
    assert sum(len(spans & set(tree.nodes)) for spans, tree in zip(found, gold, strict=True)) > 0.7 * sum(
        len(tree.nodes) for tree in gold
    )
    assert "(CD four) (X birds)" in " ".join(lines)
    odd = ["``", "can't", "(", "U.S.", ")", "''", "f(x)", "[", "猫"]
    assert parse_tree(parser([odd])[0], labelled=True).words == odd


def test_models_that_cannot_be_loaded_are_named(coco, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "--parser" in coco("--parser", "empty", expect=2).err
    assert "empty: cannot be loaded" in coco("--no-gold", "--image-model", "empty", expect=2).err


def test_a_checkpoint_without_its_pooler_gives_no_random_features(image_model, tmp_path):
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, image_size=32)
    ViTForImageClassification(config).save_pretrained(tmp_path)
    shutil.copy(image_model / "preprocessor_config.json", tmp_path)
    images = [Image.new("RGB", (40, 40), "red")]
    assert np.array_equal(ImageEncoder(str(tmp_path))(images), ImageEncoder(str(tmp_path))(images))


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (30, 10)).save(tmp_path / "a.jpg", exif=exif)
    image = open_photograph(ImagePlace(str(tmp_path / "a.jpg")))
    assert (image.size, image.mode) == ((10, 30), "RGB")


def test_every_kind_of_table_gives_the_same_set(cli, tmp_path):
    shouting = [{f" {name.upper()}": value for name, value in row.items()} for row in ROWS]
    files = [write_rows(tmp_path / name) for name in ("a.csv", "a.jsonl", "a.parquet")]
    files += [write_rows(tmp_path / "a.tsv", delimiter="\t"), write_rows(tmp_path / "B.CSV", shouting, delimiter=";")]
    files[-1].write_bytes(codecs.BOM_UTF8 + files[-1].read_bytes() + b";;;\r\n\r\n")
    for path in files:
        cli("prepare", "captions", path, f"{path.name}-set", "--no-gold", "--min-count", 1)
        corpus = read_source(tmp_path / f"{path.name}-set").corpus
        assert corpus.captions["dev"] == ["Two dogs ; a ball", "A man 's hat"]
        assert corpus.captions["train"] == ["A `` big '' cat , ( asleep ) .", "=1+1 < script > 50 % & more_"]
        assert corpus.images["test"].features.tolist() == [[2, 0.5]]
        assert "asleep" in corpus.vocabulary.words
        assert "dogs" not in corpus.vocabulary.words


def test_a_table_may_name_photographs_beside_it(cli, tmp_path, image_model):
    folder = write_coco(tmp_path / "mine")
    lines = [f'"Hi" said {n}\ttrain2017\\{n:012}.jpg' for n in range(1, 11)]
    (folder / "a.tsv").write_text("\n".join(["caption\timage", *lines, "\ttrain2017/000000000001.jpg"]))
    printed = cli("prepare", "captions", "mine/a.tsv", "set", "--no-gold", "--image-model", image_model)
    assert "a.tsv, line 12: no words" in printed.err
    assert read_source(tmp_path / "set").corpus.captions["dev"][0].startswith("`` Hi '' said")


def test_a_users_trees_are_the_gold_and_decide_the_tokens(cli, tmp_path):
    trees = ["", "", "(NP (X other) (X words))", "(NP (NP (DT A) (NN man's)) (NN hat))", "(NP (X x) (X y))", ""]
    rows = [row | {"tree": tree} for row, tree in zip(ROWS, trees, strict=True)]
    printed = cli("prepare", "captions", write_rows(tmp_path / "a.jsonl", rows), "set")
    assert "a.jsonl, line 3: its tree is not used" in printed.err
    source = read_source(tmp_path / "set")
    assert source.corpus.captions["dev"][1] == "A man's hat"
    assert [tree and tree.nodes for gold in source.gold.values() for tree in gold.trees] == [
        None,
        [(0, 2, "NP"), (0, 3, "NP")],
        [(0, 2, "NP")],
        None,
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "title,image\na,b", "line 2: expected the columns caption"),
        ("a.csv", "caption,image\na, big,b", "line 2: 3 cells"),
        ("a.csv", 'caption,image\n"a,b\nc,d', "quotes do not pair up"),
        ("a.csv", "caption,Caption,image\na,b,c", "the same name"),
        ("a.csv", "caption,image\n", "no captions"),
        ("a.csv", "caption,image\na,", "line 2: no image"),
        ("a.csv", "caption,features\na,1 2\nb,1", "line 3: 1 features, where earlier rows have 2"),
        ("a.csv", "caption,features\na,1 nan", "finite numbers"),
        ("a.csv", "caption;features\na;1,5 2,5", "finite numbers"),
        ("a.csv", "caption,image,features\na,i,1\nb,i,2", "other features in an earlier row"),
        ("a.csv", "caption,image,split\na,i,train\nb,i,test", "in both train and test"),
        ("a.csv", "caption,image,split\na,i,tst", "Did you mean 'test'?"),
        ("a.csv", "caption,features\na,1\nb,2", "2 images leave none to train on"),
        ("a.csv", "caption,features,split\na b,1,train\nb c,2,test", "no usable caption is in dev"),
        ("a.jsonl", '{"caption": {"a": "b"}, "image": "i"}', "line 1: caption must be text"),
        ("a.txt", "x.jpg#0\tA cat\nx.jpg#1\tA dog\tremark", "line 2: expected IMAGE#NUMBER, a tab and a caption"),
        ("a.jsonl", "[" * 100_000, "line 1: not valid JSON"),
        ("a.parquet", "text", "Is it a Parquet file?"),
        ("a.xlsx", "", "ends in one of"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_table_is_refused_by_line(cli, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    assert message in cli("prepare", "captions", name, "set", "--no-gold", expect=2).err


def test_a_folder_of_the_users_is_never_written_to(coco, cli, tmp_path):
    before = sorted(coco.folder.rglob("*"))
    assert "is not a prepared set" in coco("--no-gold", out=coco.folder, expect=2).err
    assert sorted(coco.folder.rglob("*")) == before
    assert (
        "--seed is not an option of `prepare partit`" in cli("prepare", "partit", "a", "b", "--seed", 0, expect=2).err
    )
    write_coco(coco.folder / "older", 2014)
    assert "Choose one with --year" in coco("--no-gold", expect=2).err
