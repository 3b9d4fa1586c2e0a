"""PartIt's reader, on a generated set and on faulty copies of it."""

import codecs
import io
import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from data_pipelines.errors import InputError
from data_pipelines.features.images import decode_part
from data_pipelines.sources.layouts import read_source
from data_pipelines.sources.partit.statistics import statistics
from data_pipelines.storage.pixels import Pixels
from data_pipelines.text.partit_tokens import tokenise
from tests.support import Vocabulary

BAG = "3.bag/test/0"


def write_bag(root, *, parts=("bag_body", "handle", "handle"), spans="[[1, 2], [0, 2]]"):
    """Replace one object with a known one."""
    folder = root / BAG
    shutil.rmtree(folder)
    folder.mkdir()
    # The order is the file's, not that of the indexes; index 5 is hidden.
    names = {"5": "handle"} | {str(9 - number): name for number, name in enumerate(parts)}
    (folder / "idx2cat.json").write_text(json.dumps(names))
    for number in range(len(parts)):
        Image.new("L", (8, 8), 10 * number).save(folder / f"{9 - number}occluded.png")
    (folder / "utterance.txt").write_text("A bag, big.")
    (folder / "lan_spans.txt").write_text("[[0, 1], [2, 3], [0, 3]]")
    (folder / "vis_spans.txt").write_text(spans)
    return folder


def row_of(source):
    return source.corpus.objects["test"].ids.tolist().index(BAG)


def png(image):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def test_tokens_are_those_that_the_gold_spans_assume():
    expected = ["It", "'s", "a", '"L', '"', "desk", "table", ":", "15", "legs", ",", "top", ";", "x"]
    assert tokenise('It\'s a "L" desk/table: 1.5 legs,top;\nx.') == expected


def test_an_object_is_read_as_the_authors_wrote_it(partit):
    write_bag(partit)
    source = read_source(partit)
    row = row_of(source)
    images = list(source.parts.images())
    assert source.corpus.captions["test"][row] == "A bag , big"
    assert source.gold["test"].trees[row].nodes == [(0, 4, ""), (0, 2, ""), (2, 4, "")]
    assert source.parts.part_trees["test"].trees[row] == (["bag_body", "handle", "handle"], [(0, 3, ""), (1, 3, "")])
    parts = [images[number] for number in source.corpus.objects["test"].select(np.array([row])).images()]
    assert [path for path, _ in parts] == [f"{BAG}/{index}occluded.png" for index in (9, 8, 7)]
    assert [decode_part(content, 2)[0] for _, content in parts] == [255, 245, 235]
    assert (source.corpus.generated, source.corpus.name, source.parts.problems) == (True, "generated PartIt", [])


def test_dev_is_cut_from_each_categorys_train(small_partit):
    objects = read_source(small_partit).corpus.objects
    assert objects["dev"].categories.tolist() == ["chair", "table", "bed", "bag"]
    assert all("/train/" in name for name in objects["dev"].ids)
    assert len({*objects["train"].ids, *objects["dev"].ids}) == len(objects["train"]) + 4 == 34


def test_files_as_people_save_them_are_the_same_data(partit):
    clean = read_source(partit)
    for path in [*partit.glob("*/*/*/*.txt"), *partit.glob("*/*/*/*.json")]:
        text = path.read_text().replace(", ", ",\r\n")
        path.write_bytes(codecs.BOM_UTF8 + (text.upper() if path.suffix == ".json" else text).encode() + b"\r\n\r\n")
    for path in [*(partit / BAG).iterdir(), partit / "3.bag/test", partit / "3.bag"]:
        path.rename(path.with_name(path.name.upper()))
    for folder in (partit, partit / "0.chair", partit / "0.chair/train", partit / "0.chair/train/0"):
        (folder / ".DS_Store").write_bytes(b"\0\1")
    words = pickle.loads((partit / "partnet.dict.pkl").read_bytes())["word2idx"]
    (partit / "partnet.dict.pkl").write_bytes(pickle.dumps(Vocabulary(list(words)[::-1]), protocol=2))
    saved = read_source(partit)
    assert (saved.corpus.fingerprint, saved.all_gold(), saved.parts.problems) == (
        clean.corpus.fingerprint,
        clean.all_gold(),
        [],
    )


@pytest.mark.parametrize(
    ("name", "content", "effect", "cause"),
    [
        ("8occluded.png", b"", "objects left out", "not a PNG"),
        ("8occluded.png", png(Image.effect_noise((64, 64), 50))[:-200], "objects left out", "corrupt image"),
        ("8occluded.png", png(Image.new("1", (5000, 1))), "objects left out", "over the limit"),
        ("utterance.txt", None, "objects left out", "missing"),
        ("utterance.txt", b" . \n", "objects left out", "no words"),
        ("utterance.txt", b"a " * 251, "objects left out", "over the limit of 250"),
        ("idx2cat.json", b"{", "objects left out", "not valid JSON"),
        ("idx2cat.json", b"[" * 100_000, "objects left out", "not valid JSON"),
        ("idx2cat.json", b'{"9": "handle", "9": "handle"}', "objects left out", "given twice"),
        ("idx2cat.json", b'{"9": 1}', "objects left out", "expected a mapping"),
        ("idx2cat.json", b'{"../1/1": "handle"}', "objects left out", "none of its parts has an image"),
        (
            "idx2cat.json",
            b'{"9": "zip", "8": "handle", "7": "handle"}',
            "parts left out of clustering",
            "no part 'zip'",
        ),
        ("lan_spans.txt", b"[[0, 4]]", "sentences without", "[0, 4] does not fit the 4 tokens"),
        ("lan_spans.txt", b"[[0, 1], [0, 2]]", "sentences without", "no span covers all the 4 tokens"),
        ("lan_spans.txt", b"[[0, 1], [1, 2], [0, 3]]", "sentences without", "[1, 2] crosses"),
        ("lan_spans.txt", b"[[0, 3.0]]", "sentences without", "pairs"),
        ("vis_spans.txt", None, "objects without", "missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_reported_by_path_and_counted(partit, name, content, effect, cause):
    path = write_bag(partit) / name
    path.unlink() if content is None else path.write_bytes(content)
    source = read_source(partit)
    (problem,) = source.parts.problems
    assert (problem.path, effect in problem.effect, cause in problem.cause) == (f"{BAG}/{name}", True, True), problem
    assert source.parts.counts() == {problem.effect: 1}
    assert (BAG in source.corpus.objects["test"].ids) == (effect != "objects left out")


def test_a_missing_image_is_named_when_the_gold_tree_counts_it(partit):
    (write_bag(partit) / "8occluded.png").unlink()
    source = read_source(partit)
    (problem,) = source.parts.problems
    assert "does not fit the 2 parts" in problem.cause
    assert "8occluded.png" in problem.cause
    assert source.parts.part_trees["test"].trees[row_of(source)] is None


def test_an_object_of_one_part_is_kept_and_counted(partit):
    write_bag(partit, parts=["bag_body"], spans="[]")
    source = read_source(partit)
    assert source.parts.counts() == {"objects of one part, with no tree to learn from": 1}
    assert source.parts.part_trees["test"].trees[row_of(source)] == (["bag_body"], [])


def test_gold_is_no_part_of_the_corpus(partit):
    before = read_source(partit).corpus.fingerprint
    for path in partit.glob("*/*/*/*_spans.txt"):
        path.unlink()
    for path in partit.glob("*/*/*/idx2cat.json"):
        path.write_text(json.dumps(dict.fromkeys(json.loads(path.read_text()), "thing")))
    assert read_source(partit).corpus.fingerprint == before


def test_a_category_that_cannot_be_trained_is_an_error(partit):
    for path in partit.glob("2.bed/train/*/utterance.txt"):
        path.unlink()
    with pytest.raises(InputError, match=r"2\.bed/train: 0 usable objects.*train/0/utterance\.txt: missing"):
        read_source(partit)
    shutil.rmtree(partit / "2.bed/train")
    with pytest.raises(InputError, match="no folder named train"):
        read_source(partit)
    shutil.rmtree(partit / "2.bed")
    assert read_source(partit).corpus.categories == ("chair", "table", "bag")


def test_every_kind_of_png_decodes_to_the_same_pixels():
    grey = np.array([[255, 0], [85, 255]], dtype=np.uint8)
    cut_out = np.dstack([np.where(grey == 255, 0, grey)] * 3 + [np.where(grey == 255, 0, 255)]).astype(np.uint8)
    plain = Image.fromarray(grey)
    for image in (
        plain,
        plain.convert("RGB"),
        plain.convert("P"),
        Image.fromarray(cut_out),
        Image.fromarray(grey.astype(np.uint16) * 257),
    ):
        assert list(decode_part(png(image), 2)) == [0, 255, 170, 0], image.mode


def test_pixels_come_back_by_number_in_whatever_order_they_were_written(tmp_path):
    pixels = Pixels(tmp_path / "pixels.bin", 2)
    pixels.write((number, bytes([number] * 4)) for number in (2, 0, 1))
    assert pixels.is_whole(3)
    assert pixels.read(np.array([1, 2, 1])).tolist() == [[[number] * 2] * 2 for number in (1, 2, 1)]
    with pytest.raises(OSError, match="cut short"):
        pixels.read(np.array([3]))


def test_a_prepared_set_is_the_same_data_and_needs_no_source(partit, cli, tmp_path):
    (write_bag(partit) / "lan_spans.txt").unlink()
    raw = read_source(partit)
    images = list(read_source(partit).parts.images())
    printed = cli("prepare", "partit", partit, "ready")
    assert f"{BAG}/lan_spans.txt: missing" in printed.err
    assert cli("prepare", "partit", partit, "ready").out == printed.out
    assert "is not a prepared set" in cli("prepare", "partit", partit, partit, expect=2).err
    shutil.rmtree(partit)
    ready = read_source(tmp_path / "ready")
    assert (ready.corpus.fingerprint, ready.all_gold()) == (raw.corpus.fingerprint, raw.all_gold())
    assert (list(ready.parts.images()), ready.parts.problems) == (images, raw.parts.problems)
    assert cli("stats", "ready").out == printed.out
    assert "Statistics of generated PartIt" in printed.out

    (tmp_path / "ready/captions-dev-00000.parquet").write_bytes(b"cut")
    assert "captions-dev-00000.parquet: damaged" in cli("stats", "ready", expect=2).err
    (tmp_path / "ready/parts-00000.parquet").unlink()
    assert "some of its files are missing" in cli("stats", "ready", expect=2).err


def test_statistics_of_a_known_set(partit):
    one = write_bag(partit)
    for folder in partit.glob("3.bag/*/*"):
        if folder != one:
            shutil.rmtree(folder)
            shutil.copytree(one, folder)
    columns = statistics(read_source(partit))
    sizes = {
        f"{name}, {how}": size
        for name, size in (("parts", 3), ("rules", 2), ("words", 4))
        for how in ("median", "most")
    }
    assert columns["bag"] == {"objects": 9, "parts": 27, "part types": 2, "rules": 2, "vocabulary": 4, **sizes}
    assert columns["all"]["objects"] == 55
