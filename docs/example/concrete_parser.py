"""A grounded parser: it learns how much each word says of the image, and opens a phrase at a word that says little."""

from typing import ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets, Span
from data_pipelines.sentences import PAD, Sentences
from models.api import Model
from models.config import Inputs, ModelConfig, TrainSettings


class ConcreteConfig(ModelConfig):
    training: ClassVar[TrainSettings | None] = TrainSettings(learning_rate=0.02)

    sparsity: NonNegativeFloat = 0.01
    """The cost of a word's saying anything. Set it with `model.sparsity=`."""

    @property
    def name(self) -> str:
        return "concrete"

    def conflict(self, inputs: Inputs | None = None) -> str | None:
        return "it needs image features" if inputs and not inputs.image_size else None

    def build(self, inputs: Inputs) -> Model:
        return ConcreteParser(self, inputs)


class ConcreteParser(Model):
    def __init__(self, config: ConcreteConfig, inputs: Inputs) -> None:
        super().__init__()
        self.sparsity = config.sparsity
        self.looks = nn.Parameter(0.01 * torch.randn(inputs.vocabulary_size, inputs.image_size))
        self.background = nn.Parameter(torch.zeros(inputs.image_size))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """An image is taken for the sum of its words' looks."""
        looks = nn.functional.embedding(batch.tokens, self.looks) * (batch.tokens != PAD)[..., None]
        error = (self.background + looks.sum(1) - batch.images).square().mean()
        return {"loss": error + self.sparsity * looks.norm(dim=2).mean(), "error": error}

    def parse(self, sentences: Sentences) -> Brackets:
        concreteness = self.looks.detach().norm(dim=1).cpu().numpy()
        trees = (split(concreteness[sentences[row]].tolist(), 0) for row in range(len(sentences)))
        return Brackets.from_spans(sentences.lengths, trees)


def split(scores: list[float], start: int) -> list[Span]:
    """Cut before the least concrete word, or after it if it comes first: ( a dog ) ( on ( a sofa ) )."""
    if len(scores) < 2:
        return []
    cut = max(1, scores.index(min(scores)))
    return [(start, start + len(scores)), *split(scores[:cut], start), *split(scores[cut:], start + cut)]
