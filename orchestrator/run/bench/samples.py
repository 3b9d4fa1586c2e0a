"""The data that the benchmark trains on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Images, Split
from data_pipelines.layouts import read_source
from data_pipelines.objects import Objects
from data_pipelines.pixels import Pixels
from data_pipelines.sentences import SPECIAL_WORDS, Sentences
from models.config import Inputs

IMAGE_FEATURES, COCO_VOCABULARY = 2048, 10_006
WORDS, PARTS, PARTIT_VOCABULARY, PART_TYPES = 20, 12, 2007, 13
_CAPTIONS, _IMAGES, _OBJECTS = 48_000, 9600, 256


@dataclass(frozen=True)
class Sample:
    split: Split
    inputs: Inputs


def _sentences(lengths: NDArray[np.int64], vocabulary_size: int) -> Sentences:
    """Draw words by Zipf's law, with the exponent that gives a batch as many distinct words as in MSCOCO."""
    weights = np.arange(1, vocabulary_size - len(SPECIAL_WORDS) + 1) ** -1.17
    ranks = np.random.RandomState(0).choice(len(weights), lengths.sum(), p=weights / weights.sum())
    return Sentences((ranks + len(SPECIAL_WORDS)).astype(np.int32), lengths)


def captions(folder: Path | None) -> Sample:
    """A folder's training captions, or generated ones as long as MSCOCO's, with random image features."""
    rng = np.random.default_rng(0)
    if folder:
        corpus = read_source(folder).corpus
        sentences, vocabulary_size = corpus.split("train").sentences, len(corpus.vocabulary)
    else:
        lengths = 6 + np.rint(rng.lognormal(1.56, 0.45, _CAPTIONS)).astype(np.int64)
        sentences, vocabulary_size = _sentences(lengths, COCO_VOCABULARY), COCO_VOCABULARY
    features = rng.standard_normal((min(_IMAGES, len(sentences)), IMAGE_FEATURES), dtype=np.float32)
    images = Images(features, np.arange(len(sentences)) * len(features) // len(sentences))
    return Sample(Split(sentences, images), Inputs(vocabulary_size, IMAGE_FEATURES))


class _Noise(Pixels):
    def read(self, numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
        return np.random.default_rng(numbers).integers(256, size=(len(numbers), self.side, self.side), dtype=np.uint8)


def objects(*, part_side: int | None) -> Sample:
    """Generate objects that all have the same numbers of words and parts. Their part images are noise."""
    rows = np.arange(_OBJECTS)
    chairs = Objects(rows.astype(np.str_), np.full(_OBJECTS, "chair"), np.full(_OBJECTS, PARTS), rows * PARTS)
    sentences = _sentences(np.full(_OBJECTS, WORDS), PARTIT_VOCABULARY)
    split = Split(sentences, objects=chairs, pixels=_Noise(Path(), part_side) if part_side else None)
    return Sample(split, Inputs(PARTIT_VOCABULARY, 0, part_types=PART_TYPES))
