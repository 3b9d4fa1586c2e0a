"""Training batches, cut from arrays that many trials share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Literal

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.corpus import Split
from data_pipelines.storage.streamed_features import StreamedFeatures

_EMPTY = torch.empty(0)


@dataclass(frozen=True)
class Batch:
    tokens: Int[Tensor, "batch word"]
    """Word ids without markers, padded with 0."""
    lengths: Int[Tensor, " batch"]
    """The number of words in each sentence. It stays on the CPU, since lengths decide shapes."""
    images: Float[Tensor, "batch feature"]
    """The image features. This field and those below are empty if the data lacks them."""
    parts: Float[Tensor, "part 1 side side"] = _EMPTY
    """The part images of all the objects, concatenated, with values from 0 to 1."""
    part_counts: Int[Tensor, " batch"] = _EMPTY
    texts: Float[Tensor, "batch text_feature"] = _EMPTY
    span_bonus: Float[Tensor, "batch first last"] | None = None
    """What parse-focusing adds to the log score of a tree for each span that it has; None if there is no teacher."""
    _words: Callable[[], list[list[str]]] = list

    @cached_property
    def words(self) -> list[list[str]]:
        """Each sentence as strings, one for each of its `tokens`, in the order in which the model reads them."""
        return self._words()


def part_images(split: Split, numbers: NDArray[np.int64], device: torch.device) -> Float[Tensor, "part 1 side side"]:
    if split.pixels is None:
        raise ValueError("this model needs part images")
    return torch.from_numpy(split.pixels.read(numbers)).to(device)[:, None] / 255


def batch_of(split: Split, rows: NDArray[np.int64], device: torch.device, *, focus: float = 1.0) -> Batch:
    extras = {}
    if split.objects and split.pixels:
        objects = split.objects.select(rows)
        extras = {
            "parts": part_images(split, objects.images(), device),
            "part_counts": torch.from_numpy(objects.counts),
        }
    if split.texts is not None:
        extras["texts"] = torch.from_numpy(split.texts[rows]).to(device)
    if split.votes:
        extras["span_bonus"] = torch.from_numpy(focus * split.votes.select(rows).chart()).to(device)
    features = split.images.features[split.images.rows[rows]] if split.images else np.empty((len(rows), 0), np.float32)
    return Batch(
        tokens=torch.from_numpy(split.sentences.padded(rows)).to(device),
        lengths=torch.from_numpy(split.sentences.lengths[rows]),
        images=torch.from_numpy(features).to(device),
        _words=lambda: list(map(split.sentences.words, rows.tolist())),
        **extras,
    )


def shuffled_rows(
    split: Split,
    *,
    size: int,
    seed: int,
    max_length: int | None = None,
    max_parts: int | None = None,
    similar: Literal["words", "parts"] | None = None,
) -> list[NDArray[np.int64]]:
    """Return the rows of each batch of one epoch.

    Batches of `similar` length need less padding, but change the negatives of a contrastive loss.
    """
    rng = np.random.RandomState(seed)
    order = rng.permutation(len(split.sentences))
    order = order[split.within(max_length=max_length, max_parts=max_parts)[order]]
    starts = np.arange(0, len(order), size)
    if similar:
        lengths = split.objects.counts if split.objects and similar == "parts" else split.sentences.lengths
        order = order[lengths[order].argsort(kind="stable")]
        rng.shuffle(starts)
    return [order[start : start + size] for start in starts]


def shuffled_batches(
    split: Split,
    *,
    size: int,
    seed: int,
    device: torch.device,
    max_length: int | None = None,
    max_parts: int | None = None,
    similar: Literal["words", "parts"] | None = None,
    focus: float = 1.0,
) -> Iterator[Batch]:
    batches = shuffled_rows(split, size=size, seed=seed, max_length=max_length, max_parts=max_parts, similar=similar)
    for rows, following in zip_longest(batches, batches[1:]):
        if following is not None and split.images and isinstance(split.images.features, StreamedFeatures):
            split.images.features.read_ahead(split.images.rows[following])
        yield batch_of(split, rows, device, focus=focus)
