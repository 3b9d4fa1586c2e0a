"""The corpus that every data set is read into. It has no place for gold trees."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import SpanVotes
from data_pipelines.errors import InputError
from data_pipelines.sentences import Sentences, Vocabulary
from data_pipelines.storage.arrays import hashed_bytes, row_blocks
from data_pipelines.storage.files import digest
from data_pipelines.storage.pixels import Pixels

HELD_OUT = ("dev", "test")
SPLITS = ("train", *HELD_OUT)
MAX_PARTS = 250
_SAMPLED_IMAGES = 2000


@dataclass(frozen=True)
class Images:
    features: NDArray[np.float32]
    """The image features, a row for each image. In a trial they may be `StreamedFeatures`, so read only some rows."""
    rows: NDArray[np.int64]
    """For each caption, the row of its image."""


@dataclass(frozen=True)
class Objects:
    """The objects of a split, one for each sentence. Neither their parts' names nor their trees are here."""

    ids: NDArray[np.str_]
    """Each object's folder, as in `0.chair/test/12`."""
    categories: NDArray[np.str_]
    counts: NDArray[np.int64]
    """The number of visible parts of each object."""
    first_images: NDArray[np.int64]
    """The number of each object's first image. A data set's images are numbered, an object's consecutively."""

    def __len__(self) -> int:
        return len(self.counts)

    def select(self, rows: NDArray[np.int64]) -> "Objects":
        return Objects(self.ids[rows], self.categories[rows], self.counts[rows], self.first_images[rows])

    def images(self) -> NDArray[np.int64]:
        """The number of the image of every part, in order."""
        offsets = self.first_images - (np.cumsum(self.counts) - self.counts)
        numbers: NDArray[np.int64] = np.arange(self.counts.sum()) + np.repeat(offsets, self.counts)
        return numbers

    def rows_of(self, categories: tuple[str, ...] | None) -> NDArray[np.int64]:
        """Return the rows of the objects in `categories`. None selects every row."""
        return np.arange(len(self)) if categories is None else np.flatnonzero(np.isin(self.categories, categories))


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
    def _hashes(self) -> tuple[str, dict[str, str]]:
        sums = dict.fromkeys(self.images, 0)

        def summed(split: str) -> Iterator[bytes | memoryview]:
            chunks = hashed_bytes(self.images[split].features)
            yield next(chunks)  # the type and the shape
            for chunk in chunks:
                sums[split] = zlib.crc32(chunk, sums[split])
                yield chunk

        parts: list[object] = [self.vocabulary.words, self.captions, *["cased"] * self.vocabulary.cased]
        for split, images in sorted(self.images.items()):
            parts += [split, summed(split), images.rows]
        for split, objects in sorted(self.objects.items()):
            parts += [split, objects.ids.tolist(), objects.counts, objects.first_images, self.part_images]
        return digest(*parts), {split: f"{value:08x}" for split, value in sums.items()}

    @property
    def fingerprint(self) -> str:
        """A hash of the content, so a moved folder, or one saved with other line ends, is the same data."""
        return self._hashes[0]

    @property
    def feature_checksums(self) -> dict[str, str]:
        """The checksum of each split's features as they were for the fingerprint. Their file may change later."""
        return self._hashes[1]

    def feature_blocks(self, split: str) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Yield a split's features in blocks, and raise at the end unless they are those of the fingerprint."""
        expected = self.feature_checksums[split]
        value = 0
        for first, block in row_blocks(self.images[split].features):
            value = zlib.crc32(block.data, value)
            yield first, block
        if f"{value:08x}" != expected:
            raise InputError(f"{self.name}: {split}_ims.npy changed while it was in use. Run the command again")

    @cached_property
    def feature_sample(self) -> NDArray[np.float32]:
        """Some training features, evenly spread, for checks of their scale."""
        if "train" not in self.images:
            return np.empty((0, 0), np.float32)
        features = self.images["train"].features
        step = -(-len(features) // _SAMPLED_IMAGES)
        return np.concatenate([block[-first % step :: step].copy() for first, block in row_blocks(features)])

    @property
    def categories(self) -> tuple[str, ...]:
        """The categories of the training objects; empty for a corpus without objects."""
        return tuple(dict.fromkeys(self.objects["train"].categories.tolist())) if self.objects else ()

    def count_parts(self) -> int:
        return sum(int(objects.counts.sum()) for objects in self.objects.values())

    def split(self, name: str) -> Split:
        return Split(self.vocabulary.encode(self.captions[name]), self.images.get(name), self.objects.get(name))
