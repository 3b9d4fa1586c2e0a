"""The data that the benchmark trains on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Images, Objects, Split
from data_pipelines.sentences import SPECIAL_WORDS, Sentences
from data_pipelines.sources.layouts import read_source
from data_pipelines.storage.pixels import Pixels
from models.config import Inputs

IMAGE_FEATURES = 2048
COCO_VOCABULARY = 10_006
WORDS = 20
PARTS = 12
PARTIT_VOCABULARY = 2007
PART_TYPES = 13
_CAPTIONS = 48_000
_IMAGES = 9600
_OBJECTS = 256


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
        sentences = corpus.split("train").sentences
        vocabulary_size = len(corpus.vocabulary)
    else:
        lengths = 6 + np.rint(rng.lognormal(1.56, 0.45, _CAPTIONS)).astype(np.int64)
        sentences = _sentences(lengths, COCO_VOCABULARY)
        vocabulary_size = COCO_VOCABULARY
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
