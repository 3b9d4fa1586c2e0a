"""The recommended model with a reward for each span. Here a run of capitalised words earns it."""

import torch
from torch import Tensor

from data_pipelines.batching import Batch
from models.config import Inputs
from models.ensemble.config import EnsembleConfig
from models.ensemble.model import EnsemblePCFG


class RewardedConfig(EnsembleConfig):
    reward: float = 1.0

    def build(self, inputs: Inputs) -> EnsemblePCFG:
        return RewardedPCFG(self, inputs)


class RewardedPCFG(EnsemblePCFG):
    def __init__(self, config: RewardedConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        self.reward = config.reward

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        chart = self.chart(batch)
        spans = chart.marginals.sum(3)  # by sentence, first word and last word
        rewards = torch.zeros(spans.shape)
        for row, words in enumerate(batch.words):
            for first in range(len(words)):
                for last in range(first + 1, len(words)):
                    rewards[row, first, last] = all(word.istitle() for word in words[first : last + 1])
        expected = (spans * rewards.to(spans.device)).sum((1, 2)).mean()
        return {"loss": chart.loss - self.reward * expected, "reward": expected}
