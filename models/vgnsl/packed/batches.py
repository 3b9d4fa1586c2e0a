"""A training set on the device, and a batch of it for each seed."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.corpus import Split
from data_pipelines.sentences import END, START

_ABSENT = -1
"""The row that fills a short batch: a sentence that is all padding."""


def bucket(width: int) -> int:
    """Round a width up to one of four widths in each doubling, or to a multiple of four below 32."""
    spacing = max(4, 2 ** (width.bit_length() - 3))
    return width + -width % spacing


@dataclass(frozen=True)
class Batches:
    tokens: Int[Tensor, "seed sentence word"]
    """The word ids, with the start and end markers."""
    images: Float[Tensor, "seed sentence feature"]
    at_work: Bool[Tensor, "seed sentence level"]
    noise: Float[Tensor, "seed sentence level pair"]
    """The Gumbel noise to add to the scores. It is minus infinity for a pair that may not be merged."""
    sizes: Int[Tensor, "seed sentence"]


class ResidentSplit:
    def __init__(self, split: Split, batch_size: int, device: torch.device) -> None:
        if split.images is None:
            raise ValueError("this model needs image features")
        self._batch_size = batch_size
        self._lengths = split.sentences.lengths
        self._ids = torch.tensor(split.sentences.ids, dtype=torch.int64, device=device)
        self._starts = torch.tensor(self._lengths.cumsum() - self._lengths, device=device)
        self._sizes = torch.tensor(np.append(self._lengths + 2, 0), device=device)
        self._image_rows = torch.tensor(split.images.rows, device=device)
        # Torch warns that shared features are read-only. They are only read, and too large to copy on a CPU.
        with warnings.catch_warnings(action="ignore"):
            self._features = torch.as_tensor(split.images.features, device=device)

    def draw(
        self, rows: Sequence[NDArray[np.int64]], streams: Sequence[torch.Generator]
    ) -> tuple[Int[Tensor, "seed sentence"], Float[Tensor, "seed merge pair"]]:
        """Return, on the host, each seed's rows, longest first, and the numbers that `merging.sampler` would draw."""
        lengths = [self._lengths[seed_rows] for seed_rows in rows]
        shapes = [
            (int(seed_lengths.sum()) + len(seed_lengths), int(seed_lengths.max()) + 1) for seed_lengths in lengths
        ]
        max_merges, max_pairs = map(max, zip(*shapes, strict=True))
        ordered = np.full((len(rows), self._batch_size), _ABSENT)
        uniform = torch.zeros(len(rows), 2 ** max_merges.bit_length(), bucket(max_pairs + 2) - 1)
        for seed, (merges, pairs) in enumerate(shapes):
            ordered[seed, : len(rows[seed])] = rows[seed][np.argsort(-lengths[seed], kind="stable")]
            uniform[seed, :merges, :pairs] = torch.rand(merges, pairs, generator=streams[seed])
        return torch.from_numpy(ordered), uniform

    def batches(self, rows: Int[Tensor, "seed sentence"], uniform: Float[Tensor, "seed merge pair"]) -> Batches:
        """Build each seed's batch on the device, from what `draw` returned."""
        width = uniform.shape[2] + 1
        sizes = self._sizes[rows][..., None]
        columns = torch.arange(width, device=rows.device)
        words = self._ids[(self._starts[rows][..., None] + columns - 1).clamp(0, len(self._ids) - 1)]
        # The end marker also pads. The vector of <pad> may be zero, and the weights of its merges would overflow.
        words.masked_fill_(columns == 0, START).masked_fill_(columns >= sizes - 1, END)

        items = width - 1 - columns[:-2]
        at_work = sizes >= items
        # The sampler numbers the merges level by level.
        merge = (at_work.mT.flatten(1).cumsum(1) - 1).clamp_min(0).view_as(at_work.mT).mT
        seeds = torch.arange(len(rows), device=rows.device)[:, None, None]
        noise = (-(-uniform.log()).log())[seeds, merge].masked_fill_(~at_work[..., None], 0)
        with_padding = columns[:-1] == items[:, None] - 1
        noise.masked_fill_(with_padding == at_work[..., None], -torch.inf)
        return Batches(words, self._features[self._image_rows[rows]], at_work, noise, sizes[..., 0])
