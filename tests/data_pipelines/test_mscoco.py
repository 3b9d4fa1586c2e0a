import codecs
import os
import pickle

import numpy as np
import pyarrow.parquet as pq
import pytest

from data_pipelines.batching import shuffled_batches
from data_pipelines.errors import InputError
from data_pipelines.sentences import UNKNOWN
from data_pipelines.sources import shards
from data_pipelines.sources.demo import NOUNS, generate_demo
from data_pipelines.sources.mscoco import read_mscoco
from data_pipelines.storage import arrays
from data_pipelines.trees import brackets_of, format_trees
from tests.support import Vocabulary, demo, set_line, shared


def test_the_real_sample():
    source = read_mscoco(shared("data/coco"))
    corpus = source.corpus
    assert [len(corpus.captions[split]) for split in ("train", "dev", "test")] == [48_400, 5000, 5000]
    assert len(corpus.vocabulary) == 10_006
    assert corpus.images["dev"].rows[:7].tolist() == [0, 0, 0, 0, 0, 1, 1]
    assert [row + 1 for row, tree in enumerate(source.gold["dev"].trees) if tree is None] == [546]
    (warning,) = source.gold["dev"].warnings
    assert "dev_trees.txt, line 546" in warning
    assert not source.gold["test"].warnings


def test_a_folder_saved_on_windows_is_the_same_data(data):
    clean = read_mscoco(data)
    fingerprint = clean.corpus.fingerprint
    for path in list(data.glob("*.txt")):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b" \r\n") + b"\r\n")
        path.rename(path.with_name(path.name.upper()))
    np.save(data / "train_ims.npy", np.asfortranarray(np.load(data / "train_ims.npy").astype(">f8")))
    saved = read_mscoco(data)
    assert saved.corpus.fingerprint == fingerprint
    assert saved.gold["test"].trees == clean.gold["test"].trees


def test_the_fingerprint_follows_captions_and_features_but_not_gold(data):
    seen = [read_mscoco(data).corpus.fingerprint]
    (data / "test_trees.txt").unlink()
    assert read_mscoco(data).corpus.fingerprint == seen[0]
    set_line(data / "train_caps.txt", 3, "a cat")
    seen.append(read_mscoco(data).corpus.fingerprint)
    np.save(data / "train_ims.npy", np.load(data / "train_ims.npy") + 1)
    assert len({*seen, read_mscoco(data).corpus.fingerprint}) == 3


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_vocabularies_of_every_pickle_protocol(data, protocol):
    words = demo().corpus.vocabulary.words
    (data / "vocab.pkl").write_bytes(pickle.dumps(Vocabulary(words), protocol))
    vocabulary = read_mscoco(data).corpus.vocabulary
    assert vocabulary.words == words
    assert vocabulary.encode(["A Cat aardvark"])[0].tolist() == [words.index("a"), words.index("cat"), UNKNOWN]


def test_the_authors_label_files_give_the_same_gold_as_labelled_trees(data):
    trees = read_mscoco(data).gold["test"].trees
    (data / "test_trees.txt").unlink()
    lines = format_trees([" ".join(tree.words) for tree in trees], brackets_of(trees))
    (data / "test_ground-truth.txt").write_text("\n".join(lines))
    labels = [{" ".join(tree.words[start:end]): label for start, end, label in tree.nodes} for tree in trees]
    (data / "test_labels.npy").write_bytes(pickle.dumps(labels))
    assert read_mscoco(data).gold["test"].trees == trees
    (data / "test_labels.npy").write_bytes(pickle.dumps(labels[::-1]))
    with pytest.raises(InputError, match="not the labels of these trees"):
        read_mscoco(data)


@pytest.mark.parametrize("name", ["vocab.pkl", "test_labels.npy"])
def test_a_pickle_never_runs_what_it_names(data, name):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(data / "ran"),)

    (data / "test_trees.txt").rename(data / "test_ground-truth.txt")
    (data / name).write_bytes(pickle.dumps([Payload()]))
    with pytest.raises(InputError, match=rf"{name}: not a pickle of plain data.*mkdir"):
        read_mscoco(data)
    assert not (data / "ran").exists()


def features_with(value):
    def spoil(data):
        features = np.load(data / "train_ims.npy").astype(np.float64)
        features[7, 2] = value
        np.save(data / "train_ims.npy", features)

    return spoil


def write(name, content):
    return lambda data: (data / name).write_bytes(content)


def cut(name, size):
    return lambda data: (data / name).write_bytes((data / name).read_bytes()[:size])


def reverse_lines(data):
    (data / "dev_trees.txt").write_text("\n".join((data / "dev_trees.txt").read_text().splitlines()[::-1]))


FAULTS = {
    "missing train_caps.txt": lambda data: (data / "train_caps.txt").unlink(),
    r"train_ims.npy has 319 rows.*320 captions": lambda data: np.save(data / "train_ims.npy", np.ones((319, 4))),
    r"NaN or infinity at index \[7, 2\]": features_with(np.nan),
    r"train_ims.npy: NaN or infinity": features_with(1e300),
    "train_ims.npy: cut short": cut("train_ims.npy", 900),
    "cut short, or not": write("train_ims.npy", b"\x93NUMPY\x01\x00\x08\x00{'a': (\n"),
    "train_ims.npy: not a NumPy": write("train_ims.npy", b"1,2,3"),
    "not a plain array": lambda data: np.save(data / "train_ims.npy", np.array([{}] * 320)),
    "expected a matrix": lambda data: np.save(data / "train_ims.npy", np.ones(320)),
    "differ in their number of columns": lambda data: np.save(data / "dev_ims.npy", np.ones((8, 3))),
    "test_trees.txt, line 4: unbalanced": lambda data: set_line(data / "test_trees.txt", 4, "(S (NP a cat)"),
    "test_trees.txt has 1 trees, but .* 40 lines": write("test_trees.txt", b"(NP a cat)"),
    "not of the same sentences": reverse_lines,
    "train_caps.txt, line 2: blank": lambda data: set_line(data / "train_caps.txt", 2, " "),
    "dev_caps.txt, line 5: 251 words": lambda data: set_line(data / "dev_caps.txt", 5, "a " * 251),
    "dev_caps.txt: no sentences": write("dev_caps.txt", b"\n"),
    "vocab.pkl: not a pickle": cut("vocab.pkl", 200),
    "more memory": write("vocab.pkl", b"\x80\x02}r\xff\xff\xff\x7f."),
    "tuples": write("vocab.pkl", b"\x80\x02})" + b"\x85" * 500_000 + b"Ns."),
    "expected a Vocabulary": write("vocab.pkl", pickle.dumps(["a"])),
    "ids 0 to 3": write("vocab.pkl", pickle.dumps(Vocabulary("abcde"))),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named(data, message):
    FAULTS[message](data)
    with pytest.raises(InputError, match=message):
        read_mscoco(data)


def test_shards_give_back_the_corpus_from_blocks_in_any_order(tmp_path, data, monkeypatch):
    monkeypatch.setattr(shards, "_CAPTIONS_IN_A_SHARD", 100)
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 5000)
    np.save(data / "train_ims.npy", np.load(data / "train_ims.npy")[::5])
    corpus = read_mscoco(data).corpus
    stored = shards.Shards(tmp_path / "shards")
    stored.write(corpus)
    splits = stored.assemble(*(map(pq.read_table, stored.files(kind)[::-1]) for kind in ("captions", "images")))
    for name, split in splits.items():
        stored_ids = split.sentences
        expected = corpus.split(name).sentences
        np.testing.assert_equal((stored_ids.ids, stored_ids.lengths), (expected.ids, expected.lengths))
    np.testing.assert_equal(vars(splits["train"].images), vars(corpus.images["train"]))
    assert stored.vocabulary() == corpus.vocabulary
    assert stored.exist()
    stored.files("images")[1].unlink()
    assert not stored.exist()


def test_an_epoch_has_each_short_enough_caption_once_with_its_image(data):
    split = read_mscoco(data).corpus.split("train")
    row_of = {features.tobytes(): row for row, features in enumerate(split.images.features)}
    seen = []
    for batch in shuffled_batches(split, size=50, seed=1, device="cpu", max_length=9):
        for tokens, length, image in zip(batch.tokens, batch.lengths, batch.images, strict=True):
            seen.append(row_of[image.numpy().tobytes()])
            assert tokens[:length].tolist() == split.sentences[seen[-1]].tolist()
    assert seen != sorted(seen) == np.flatnonzero(split.sentences.lengths <= 9).tolist()


def test_generated_images_carry_the_nouns_and_not_the_verbs():
    corpus = demo().corpus
    assert generate_demo().corpus.fingerprint == corpus.fingerprint

    def explained(word):
        present = {
            split: [bool({word, f"{word}s"} & set(text.split())) for text in corpus.captions[split]]
            for split in ("train", "test")
        }
        weights = np.linalg.lstsq(corpus.images["train"].features, np.float32(present["train"]))[0]
        return np.corrcoef(corpus.images["test"].features @ weights, present["test"])[0, 1]

    assert min(map(explained, NOUNS)) > 0.9
    assert explained("holding") < 0.4
