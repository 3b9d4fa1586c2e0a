import subprocess
import sys

import numpy as np
import pytest

from data_pipelines.errors import InputError
from data_pipelines.features.word_vectors import VectorSource
from data_pipelines.sources.mscoco import read_mscoco


def source_for(data, file=None, cache="cache"):
    source = read_mscoco(data)
    return VectorSource(source.corpus, data.parent / cache, file, source.word_vectors)


def from_vec(data, content):
    (data / "words.vec").write_bytes(content)
    source = source_for(data, data / "words.vec")
    vectors = source.load(keep=False)
    return vectors, {word: vectors.matrix[index].tolist() for word, index in source.corpus.vocabulary.ids.items()}


@pytest.mark.slow
def test_training_is_repeatable_sound_and_done_once(data):
    source = source_for(data)
    assert source.must_train
    vectors = source.load()
    assert not source.must_train
    assert vectors.matrix.shape == (len(source.corpus.vocabulary), 300)
    assert vectors.description == "trained on the training captions"
    assert source_for(data, cache="another").load().fingerprint == vectors.fingerprint


def test_a_named_file_beats_the_folders_own(data):
    words = len(read_mscoco(data).corpus.vocabulary)
    np.save(data / "vocab.pkl.fasttext_embeddings.npy", np.ones((words, 4)))
    assert source_for(data).load().description == "the data folder's own"
    vectors, rows = from_vec(data, b"3 2\nCat 9 9\ncat 1 2 \nDOG 3 4\n")
    assert (rows["cat"], rows["dog"], rows["a"]) == ([1, 2], [3, 4], [0, 0])
    assert vectors.description == f"from words.vec; zero for {words - 6} of {words} words"


@pytest.mark.parametrize(
    "content",
    [b"cat 1 2", b"\xef\xbb\xbf1 2\r\ncat 1 2\r\n\r\n", "1 2\ncat\t1\t2\n".encode("utf-16"), b"\xff 0 0\ncat 1 2\n"],
)
def test_vec_files_as_people_save_them(data, content):
    assert from_vec(data, content)[1]["cat"] == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 2\ncat 1 2\ndog 1\n", "line 3"),
        (b"1 2\ncat 1,5 2\n", "line 2"),
        (b"1 2\ncat nan 2\n", "line 2"),
        (b"9 2\ncat 1 2\n", "cut short"),
        (b"1 2\nchat 1 2\n", "no word of the vocabulary"),
    ],
)
def test_faulty_vec_files(data, content, message):
    with pytest.raises(InputError, match=rf"words\.vec.*{message}"):
        from_vec(data, content)


@pytest.fixture
def binary(data):
    """A real model, and its vector of "cat"."""
    script = (
        "import fasttext, numpy;"
        "model = fasttext.train_unsupervised('train_caps.txt', dim=10, bucket=100, epoch=1, thread=12, verbose=0);"
        "model.save_model('model.bin'); numpy.save('cat.npy', model.get_word_vector('cat'))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=data, check=True)
    return data / "model.bin", np.load(data / "cat.npy")


@pytest.mark.slow
def test_a_bin_file(data, binary):
    source = source_for(data, binary[0])
    np.testing.assert_equal(source.load().matrix[source.corpus.vocabulary.ids["cat"]], binary[1])


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.002, 0.05, 0.4, 0.99])
def test_a_bin_file_cut_short(data, binary, share):
    content = binary[0].read_bytes()
    binary[0].write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=r"model\.bin: (cut short|not a fastText model)"):
        source_for(data, binary[0]).load()


def test_the_folders_own_must_fit_the_vocabulary(data):
    np.save(data / "vocab.pkl.fasttext_embeddings.npy", np.ones((3, 4)))
    with pytest.raises(InputError, match="has 3 rows"):
        source_for(data).load()
