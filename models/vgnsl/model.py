import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import Model
from models.config import Inputs
from models.vgnsl import fast
from models.vgnsl.concreteness import word_rewards
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import Network
from models.vgnsl.packed.pack import VGNSLPack
from models.vgnsl.parser import GreedyParser


class VGNSL(Model):
    def __init__(self, config: VGNSLConfig, inputs: Inputs) -> None:
        super().__init__()
        if conflict := config.conflict(inputs):
            raise ValueError(conflict)
        self.network = Network(config, inputs)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        objective = fast.objective(self.network, batch)
        return {
            "loss": objective.loss,
            "matching_loss": objective.matching,
            "reinforce_loss": objective.reinforce,
            "reward": objective.rewards.sum(1).mean(),
        }

    def pack(self, train: Split, batch_size: int) -> VGNSLPack:
        return VGNSLPack(self.network, train, batch_size)

    @torch.no_grad()
    def parser(self) -> GreedyParser:
        network = self.network
        words = torch.arange(len(network.frozen), device=network.frozen.device)
        return GreedyParser(network.config, network.tag(network.embed(words)), network.scorer)

    def parse(self, sentences: Sentences) -> Brackets:
        return self.parser().parse(sentences)

    def word_rewards(self, train: Split) -> NDArray[np.float64]:
        return word_rewards(self.network, train)

    def parser_weights(self) -> dict[str, Tensor]:
        return self.parser().weights()
