"""An outside model of a frozen store. Its code is part of its trials' ids, so it is never edited."""

from models.pcfg.config import PCFGConfig
from models.pcfg.model import PCFG


class FrozenConfig(PCFGConfig):
    weights: tuple[float, float] = (1.0, 0.5)

    def build(self, inputs):
        return FrozenPCFG(self, inputs)


class FrozenPCFG(PCFG):
    def loss(self, batch):
        return {"loss": self.chart(batch).loss}
