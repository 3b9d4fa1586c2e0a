"""The contract between a model and the orchestrator. Its other half is `models.config.ModelConfig`."""

from abc import ABC, abstractmethod
from typing import Protocol

from torch import Tensor, nn

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences


class Parser(Protocol):
    def parse(self, sentences: Sentences) -> Brackets: ...


class Model(nn.Module, ABC):
    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to log. The one named `loss` is minimised. A model that does not learn has none."""
        raise NotImplementedError

    @abstractmethod
    def parse(self, sentences: Sentences) -> Brackets:
        """A tree for each sentence, which depends on neither the other sentences nor chance."""

    def parser_weights(self) -> dict[str, Tensor]:
        """All that `ModelConfig.load_parser` needs. It is stored for every epoch, so less is better."""
        return dict(self.state_dict())
