"""The corpus that every data set is read into. It has no place for gold trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from data_pipelines.arrays import hashed_bytes
from data_pipelines.files import digest
from data_pipelines.objects import Objects
from data_pipelines.pixels import Pixels
from data_pipelines.sentences import Sentences, Vocabulary
from data_pipelines.votes import SpanVotes

HELD_OUT = ("dev", "test")
SPLITS = ("train", *HELD_OUT)


@dataclass(frozen=True)
class Images:
    features: NDArray[np.float32]
    """The image features, a row for each image. In a trial they may be `StreamedFeatures`, so read only some rows."""
    rows: NDArray[np.int64]
    """For each caption, the row of its image."""


@dataclass(frozen=True)
class Split:
    sentences: Sentences
    images: Images | None = None
    objects: Objects | None = None
    pixels: Pixels | None = None
    """The objects' part images, at the size that a model reads."""
    texts: NDArray[np.float32] | None = None
    """A pretrained text encoder's features, a row for each sentence."""
    votes: SpanVotes | None = None
    """The spans that a model's teachers give its training sentences."""

    def select(self, rows: NDArray[np.int64]) -> "Split":
        return Split(
            self.sentences.select(rows),
            self.images and Images(self.images.features, self.images.rows[rows]),
            None if self.objects is None else self.objects.select(rows),
            self.pixels,
            None if self.texts is None else self.texts[rows],
            self.votes and self.votes.select(rows),
        )

    def of_categories(self, categories: tuple[str, ...] | None) -> "Split":
        """Return the rows whose objects are in `categories`. None selects every row."""
        return self.select(self.objects.rows_of(categories)) if self.objects and categories else self

    def within(self, *, max_length: int | None, max_parts: int | None) -> NDArray[np.bool_]:
        short = self.sentences.lengths <= (max_length or np.inf)
        return short & (self.objects.counts <= max_parts) if self.objects and max_parts else short


@dataclass(frozen=True)
class Corpus:
    name: str
    generated: bool
    vocabulary: Vocabulary
    captions: Mapping[str, Sequence[str]]
    """The captions by split, in the user's own words, separated by single spaces."""
    images: Mapping[str, Images]
    objects: Mapping[str, Objects] = field(default_factory=dict)
    part_images: str = ""
    """A hash of the content of the part images."""
    tokeniser: str = "nltk"
    """How new text is split for a parser that was trained on this: a key of `tokenise.TOKENISERS`."""

    @property
    def noun(self) -> str:
        """What messages call one of its texts."""
        return "caption" if self.images else "sentence"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, so a moved folder, or one saved with other line ends, is the same data."""
        parts: list[object] = [self.vocabulary.words, self.captions, *["cased"] * self.vocabulary.cased]
        for split, images in sorted(self.images.items()):
            parts += [split, hashed_bytes(images.features), images.rows]
        for split, objects in sorted(self.objects.items()):
            parts += [split, objects.ids.tolist(), objects.counts, objects.first_images, self.part_images]
        return digest(*parts)

    @property
    def categories(self) -> tuple[str, ...]:
        """The categories of the training objects; empty for a corpus without objects."""
        return tuple(dict.fromkeys(self.objects["train"].categories.tolist())) if self.objects else ()

    def count_parts(self) -> int:
        return sum(int(objects.counts.sum()) for objects in self.objects.values())

    def split(self, name: str) -> Split:
        return Split(self.vocabulary.encode(self.captions[name]), self.images.get(name), self.objects.get(name))
