"""Control conditions: training sets whose images carry no information about their sentences."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Images, Split
from data_pipelines.storage.arrays import BLOCK_BYTES, gathered
from data_pipelines.storage.pixels import Pixels
from data_pipelines.storage.record_files import Record, write_records
from data_pipelines.storage.streamed_features import StreamedFeatures

ImageKind = Literal["real", "shuffled", "random"]
_ROWS_FOR_MOMENTS = 10_000


@dataclass(frozen=True)
class _Noise(Pixels):
    seed: int

    def read(self, numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
        images = np.empty((len(numbers), self.side, self.side), dtype=np.uint8)
        for image, number in zip(images, numbers.tolist(), strict=True):
            image[:] = np.random.default_rng([self.seed, number]).integers(256, size=image.shape, dtype=np.uint8)
        return images


def _shuffled(split: Split, rng: np.random.RandomState) -> Split:
    order = np.arange(len(split.sentences))
    # Objects are shuffled within their category, as they are when each category has a separate trial.
    categories = split.objects.categories if split.objects else np.zeros(len(order))
    for category in np.unique(categories):
        order[categories == category] = rng.permutation(order[categories == category])
    moved = split.select(order)
    return replace(split, images=moved.images, objects=moved.objects)


def _noise(features: NDArray[np.float32], seed: int) -> Iterator[Record]:
    """Yield noise with each column's mean and deviation, since scale affects a model that does not normalise."""
    count, width = features.shape
    rng = np.random.default_rng(seed)
    sample = features[np.arange(0, count, -(-count // _ROWS_FOR_MOMENTS))]
    mean = sample.mean(0)
    deviation = sample.std(0)
    step = max(1, BLOCK_BYTES // (4 * width))
    for first in range(0, count, step):
        yield first, (rng.standard_normal((min(step, count - first), width), dtype=np.float32) * deviation + mean).data


@dataclass(frozen=True)
class _StreamedNoise(StreamedFeatures):
    seed: int

    def _open(self) -> IO[bytes]:
        real: Any = StreamedFeatures(self.path, self.shape)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        write_records(file, _noise(real, self.seed), 4 * self.shape[1])
        file.flush()
        return file


def _random_features(images: Images, seed: int) -> Images:
    real: Any = images.features
    if isinstance(real, StreamedFeatures):
        return Images(cast(Any, _StreamedNoise(real.path, real.shape, seed)), images.rows)
    return Images(gathered(real.shape, _noise(real, seed)), images.rows)


def with_images(split: Split, kind: ImageKind, seed: int) -> Split:
    """Return the split with its images kept (`real`), permuted (`shuffled`) or replaced with noise (`random`)."""
    if kind == "real":
        return split
    if kind == "shuffled":
        return _shuffled(split, np.random.RandomState(seed))
    return replace(
        split,
        images=split.images and _random_features(split.images, seed),
        pixels=split.pixels and _Noise(split.pixels.path, split.pixels.side, seed),
    )
