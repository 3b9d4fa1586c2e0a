"""Control conditions: training sets whose images carry no information about their sentences."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Images, Split
from data_pipelines.pixels import Pixels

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


def _random_features(images: Images, seed: int) -> Images:
    """Return noise with each column's mean and deviation, since scale affects a model that does not normalise."""
    sample = images.features[:: -(-len(images.features) // _ROWS_FOR_MOMENTS)]
    features = np.random.default_rng(seed).standard_normal(images.features.shape, dtype=np.float32)
    features *= sample.std(0)
    features += sample.mean(0)
    return Images(features, images.rows)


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
