"""The built-in PCFG with one more term in its loss: a penalty on spans that it is unsure of."""

from torch import Tensor

from data_pipelines.batching import Batch
from models.config import Inputs
from models.pcfg.config import PCFGConfig
from models.pcfg.model import PCFG


class ConfidentConfig(PCFGConfig):
    penalty: float = 1.0

    def build(self, inputs: Inputs) -> PCFG:
        return ConfidentPCFG(self, inputs)


class ConfidentPCFG(PCFG):
    def __init__(self, config: ConfidentConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        self.penalty = config.penalty

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        chart = self.chart(batch)
        spans = chart.marginals.sum(3)  # by sentence, first word and last word
        doubt = (spans * (1 - spans)).sum((1, 2)).mean()
        return {"loss": chart.loss + self.penalty * doubt, "doubt": doubt}
