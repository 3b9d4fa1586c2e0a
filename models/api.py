"""The contract between a model and the orchestrator. Its other half is `models.config.ModelConfig`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.batching import Batch, shuffled_batches
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.config import TrainSettings

LabelledTree = list[tuple[int, int, str]]
"""The start, end and label of each node, words included."""


class Parser(Protocol):
    def parse(self, sentences: Sentences) -> Brackets: ...


@runtime_checkable
class Generative(Protocol):
    """A parser that is a grammar."""

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        """Each sentence's most probable derivation, or the tree of `parse` with each node's likeliest symbol."""

    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        """The word ids and tree of a new sentence; None if it grew too long."""


@runtime_checkable
class Probabilistic(Protocol):
    """A parser that gives sentences and spans a probability. A compound PCFG does so with z at its mean."""

    def log_probs(self, sentences: Sentences) -> NDArray[np.float64]:
        """The log probability of each sentence, in nats, summed over its trees."""

    def marginals(self, sentences: Sentences) -> list[NDArray[np.float64]]:
        """For each sentence, the probability of each span of two words or more, by its first and last word."""


@runtime_checkable
class TagsWords(Protocol):
    """A parser whose config has a `tag_width`."""

    def word_tags(self) -> NDArray[np.float32]:
        """Return a row for each word. A higher 1-d tag means that the parser takes the word to be more concrete."""


@runtime_checkable
class RewardsWords(Protocol):
    """A model with an estimate of concreteness of its own."""

    def word_rewards(self, train: Split) -> NDArray[np.float64]:
        """Return each word's reward, or NaN for a word that is not in `train`."""


class Pack(Protocol):
    """`Model.loss` for several seeds of one configuration at once. It holds the training set, and no weights."""

    def draw(self, rows: Sequence[NDArray[np.int64]], streams: Sequence[torch.Generator]) -> Sequence[Tensor]:
        """All that a step needs from the host, in one of a few shapes, given each seed's batch.

        It takes from a seed's stream what `Model.loss` would take from the global one on a CPU.
        """

    def losses(self, weights: Mapping[str, Tensor], drawn: Sequence[Tensor]) -> dict[str, Tensor]:
        """A value for each seed, from their `state_dict`s stacked, and from what `draw` gave, now on the device.

        It may be replayed as a CUDA graph, so it reads no value back, and its shapes follow from those of `drawn`.
        """


@runtime_checkable
class Packable(Protocol):
    """A model whose config `trains_together`."""

    def pack(self, train: Split, batch_size: int) -> Pack:
        """Make the pack, on this model's device."""


@dataclass(frozen=True)
class Prediction:
    trees: Mapping[str, Brackets] = field(default_factory=dict)
    """The trees of the sentences under `language`, and those of the objects under `vision`."""
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """`clusters`, with a row for each part; `sentences` and `objects`, whose products are similarities; any extras."""


class Model(nn.Module):
    """The base of every model. Most need only `loss` and `parse`."""

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """Return scalars to log. The one named `loss` is minimised. A model that does not learn has none."""
        raise NotImplementedError

    def parse(self, sentences: Sentences) -> Brackets:
        """Return a tree for each sentence, which depends on neither the other sentences nor chance."""
        raise NotImplementedError

    def log_likelihood(self, sentences: Sentences) -> float | None:
        """Return the total over the sentences, in nats, or None if the model gives sentences no probability."""
        return None

    def parser_weights(self) -> dict[str, Tensor]:
        """Return what `ModelConfig.load_parser` and a later stage need. It is stored each epoch, so less is better."""
        return dict(self.state_dict())

    def adopted(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Pick the weights of an earlier stage that this model starts from, under this model's names."""
        names = self.state_dict().keys()
        return {name: value for name, value in weights.items() if name in names}

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        """Take the weights of the earlier stages. The loop calls this before training, and before it resumes."""
        self.load_state_dict(self.adopted(stages), strict=False)

    def losses(
        self, train: Split, settings: TrainSettings, *, seed: int, device: torch.device
    ) -> Iterator[dict[str, Tensor]]:
        """Yield the losses of each batch of one epoch. The optimiser steps after each."""
        limits = {"max_length": settings.max_length, "max_parts": settings.max_parts}
        size = settings.batch_size
        similar = settings.similar
        focus = settings.focus
        batches = shuffled_batches(train, size=size, seed=seed, device=device, similar=similar, focus=focus, **limits)
        return map(self.loss, batches)

    def take_word_vectors(self, vectors: NDArray[np.float32]) -> None:
        """Start from vectors with a row for each word. The loop calls this after `start`, if there is no stage."""

    def settle(self, train: Split) -> None:
        """Compute whatever `predict` needs from the training set. The loop calls this after each epoch."""

    def predict(self, split: Split) -> Prediction:
        """Give what the config's `abilities` and `extra_tasks` promise. Neither other items nor chance affect it."""
        return Prediction({"language": self.parse(split.sentences)})
