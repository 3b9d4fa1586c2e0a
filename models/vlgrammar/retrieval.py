"""The baseline of Table 4: the cosine between a sentence's features and the mean of an object's, with no grammar."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from data_pipelines.batching import Batch
from data_pipelines.corpus import Split
from models.api import Model, Prediction
from models.config import Inputs
from models.nn.contrastive import contrastive_loss
from models.nn.layers import mean_rows, start_with_xavier
from models.vlgrammar.config import RetrievalConfig
from models.vlgrammar.text import TextProjection


class Retrieval(Model):
    def __init__(self, config: RetrievalConfig, inputs: Inputs) -> None:
        super().__init__()
        self.config = config
        self.encoder = config.build_encoder()
        self.images = nn.Linear(self.encoder.size, config.joint_size)
        start_with_xavier(self.images)
        self.texts = TextProjection(inputs.text_size, config.joint_size)

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.texts.standardise(train)
        super().start(train, stages)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        objects = normalize(self.images(mean_rows(self.encoder(batch.parts), batch.part_counts)))
        return {"loss": contrastive_loss(self.texts(batch.texts), objects, margin=self.config.margin)}

    @torch.no_grad()
    def predict(self, split: Split) -> Prediction:
        objects = normalize(self.images(self.encoder.of_objects(split))).cpu().numpy()
        return Prediction(arrays={"sentences": self.texts.of(split), "objects": objects})
