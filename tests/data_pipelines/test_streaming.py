"""Features that are larger than the memory budget."""

import numpy as np
import pytest
import torch

from data_pipelines.batching import shuffled_batches
from data_pipelines.errors import InputError
from data_pipelines.features import controls
from data_pipelines.sources.layouts import read_source
from data_pipelines.sources.shards import Shards, feature_rows, read_table
from data_pipelines.storage import arrays
from data_pipelines.storage.arrays import hashed_bytes, read_matrix, row_blocks
from data_pipelines.storage.files import digest


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (arrays, controls):
        monkeypatch.setattr(module, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(arrays, "_MIN_SPILL_BYTES", 1000)


@pytest.mark.parametrize("kind", ["real", "shuffled", "random"])
def test_batches_from_disk_are_those_from_memory(data, tmp_path, kind):
    corpus = read_source(data).corpus
    shards = Shards(tmp_path / "shards")
    shards.write(corpus)
    features = shards.streamed_features("train")
    assert not features.is_whole()
    features.write(feature_rows(map(read_table, reversed(shards.feature_files("train")))))
    streamed = shards.splits(map(read_table, shards.files("captions")), {"train": features})["train"]

    def images(split):
        batches = shuffled_batches(controls.with_images(split, kind, 3), size=50, seed=1, device=torch.device("cpu"))
        return torch.cat([batch.images for batch in batches])

    assert (features.is_whole(), len(shards.feature_files("train")) > 3) == (True, True)
    assert torch.equal(images(streamed), images(corpus.split("train")))


def test_noise_drawn_in_blocks_is_the_noise_of_one_draw(data):
    split = read_source(data).corpus.split("train")
    real = split.images.features
    expected = np.random.default_rng(3).standard_normal(real.shape, dtype=np.float32) * real.std(0) + real.mean(0)
    assert np.array_equal(controls.with_images(split, "random", 3).images.features, expected)


@pytest.mark.parametrize("layout", [np.float32, np.float64, np.float16, np.asfortranarray])
def test_a_matrix_read_in_blocks_keeps_its_values_and_fingerprint(tmp_path, layout):
    matrix = np.random.default_rng(0).integers(99, size=(300, 64)).astype(np.float32)
    np.save(tmp_path / "m.npy", layout(matrix))
    assert digest(hashed_bytes(read_matrix(tmp_path / "m.npy"))) == digest(matrix)


def test_a_file_that_shrinks_while_it_is_mapped_is_an_error_and_no_crash(tmp_path):
    np.save(tmp_path / "m.npy", np.ones((300, 64), np.float32))
    matrix = read_matrix(tmp_path / "m.npy")
    np.save(tmp_path / "m.npy", np.ones((3, 64), np.float32))
    with pytest.raises(InputError, match=r"m\.npy: it changed while it was being read"):
        list(row_blocks(matrix))
