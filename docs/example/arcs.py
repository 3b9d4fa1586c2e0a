"""The concrete parser with one more output: a head for each word. `attachment.py` scores it."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from concrete_parser import ConcreteConfig, ConcreteParser

from data_pipelines.corpus import Split
from models.api import Model, Prediction
from models.config import Inputs


class ArcsConfig(ConcreteConfig):
    extra_tasks: ClassVar[Mapping[str, str]] = {"heads": "attachment:Attachment"}

    @property
    def name(self) -> str:
        return "arcs"

    def build(self, inputs: Inputs) -> Model:
        return ArcsParser(self, inputs)


class ArcsParser(ConcreteParser):
    def predict(self, split: Split) -> Prediction:
        """Attach each word to the next one that is more concrete, or else to the root, which is -1."""
        concreteness = self.looks.detach().norm(dim=1).cpu().numpy()
        heads = []
        for row in range(len(split.sentences)):
            scores = concreteness[split.sentences[row]]
            for word, score in enumerate(scores):
                heads.append(next((head for head in range(word + 1, len(scores)) if scores[head] > score), -1))
        return Prediction(super().predict(split).trees, {"heads": np.array(heads)})
