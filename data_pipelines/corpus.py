"""What every source of data is read into. It has no place for gold trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from data_pipelines.files import digest
from data_pipelines.sentences import Sentences, Vocabulary

HELD_OUT = ("dev", "test")
SPLITS = ("train", *HELD_OUT)


@dataclass(frozen=True)
class Images:
    features: NDArray[np.float32]
    """A row for each image."""
    rows: NDArray[np.int64]
    """For each caption, the row of its image."""


@dataclass(frozen=True)
class Split:
    sentences: Sentences
    images: Images | None = None


@dataclass(frozen=True)
class Corpus:
    name: str
    generated: bool
    vocabulary: Vocabulary
    captions: Mapping[str, Sequence[str]]
    """For each split, the user's own words, separated by single spaces."""
    images: Mapping[str, Images]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, so a moved folder, or one saved with other line ends, is the same data."""
        parts: list[object] = [self.vocabulary.words, self.captions]
        for split, images in sorted(self.images.items()):
            parts += [split, images.features, images.rows]
        return digest(*parts)

    def split(self, name: str) -> Split:
        return Split(self.vocabulary.encode(self.captions[name]), self.images.get(name))
