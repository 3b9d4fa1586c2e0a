"""The base class of the models that have a grammar of parts, and V-PCFG, which has no other grammar."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.batching import Batch
from data_pipelines.corpus import Split
from models.api import Model, Prediction
from models.config import Inputs
from models.nn.contrastive import contrastive_loss
from models.nn.layers import pad_rows, start_with_xavier
from models.pcfg.modality import Fit, Modality
from models.pcfg.spans import PartSpans
from models.vlgrammar.config import VisionConfig, VisionPCFGConfig
from models.vlgrammar.text import TextProjection
from models.vlgrammar.vision_grammar import VisionGrammar


def vision_modality(config: VisionConfig, *, features: int, part_types: int, aligned: bool) -> Modality:
    grammar = VisionGrammar(config, features=features, part_types=part_types)
    spans = PartSpans(features, config.joint_size) if aligned else None
    modality = Modality(grammar, spans, decoder=config.decoder, short_spans=config.aligned_spans == "short")
    start_with_xavier(modality)
    return modality


class ObjectModel(Model):
    def __init__(self, config: VisionConfig, inputs: Inputs, *, aligned: bool) -> None:
        super().__init__()
        self.encoder = config.build_encoder()
        self.vision = vision_modality(config, features=self.encoder.size, part_types=inputs.part_types, aligned=aligned)

    @property
    def _part_grammar(self) -> VisionGrammar:
        assert isinstance(self.vision.grammar, VisionGrammar)
        return self.vision.grammar

    def adopted(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return the earlier stage's weights to start from. Its clustering head becomes the emission layer."""
        heads = {f"vision.grammar.{name}": value for name, value in weights.items() if name.startswith("head.")}
        return super().adopted({**weights, **heads})

    def fit_objects(self, batch: Batch) -> Fit:
        fit: Fit = self.vision(pad_rows(self.encoder(batch.parts), batch.part_counts), batch.part_counts)
        return fit

    def settle(self, train: Split) -> None:
        self._part_grammar.fix_normaliser(self.encoder.stream(train))

    def predict_objects(self, split: Split) -> Prediction:
        assert split.objects
        features = self.encoder.of_parts(split)
        aligned = self.vision.spans is not None
        by_object = features.split(split.objects.counts.tolist())

        def padded(rows: NDArray[np.int64]) -> Tensor:
            return nn.utils.rnn.pad_sequence([by_object[row] for row in rows], batch_first=True)

        trees, vectors = self.vision.decode(padded, split.objects.counts, align=aligned)
        clusters = self._part_grammar.tags(features).cpu().numpy()
        return Prediction({"vision": trees}, {"clusters": clusters, **({"objects": vectors} if aligned else {})})


class VisionPCFG(ObjectModel):
    def __init__(self, config: VisionPCFGConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs, aligned=config.grounded)
        self.config = config
        self.texts = TextProjection(inputs.text_size, config.joint_size) if config.grounded else None

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        if self.texts:
            self.texts.standardise(train)
        super().start(train, stages)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        fit = self.fit_objects(batch)
        if not self.texts:
            return {"loss": fit.negative_elbo, "vision_kl": fit.divergence}
        texts = self.texts(batch.texts)
        config = self.config
        contrastive = contrastive_loss(texts, fit.vectors, margin=config.margin, negatives=config.negatives)
        return {
            "loss": fit.negative_elbo + self.config.contrastive_weight * contrastive,
            "vision_loss": fit.negative_elbo,
            "vision_kl": fit.divergence,
            "contrastive_loss": contrastive,
        }

    @torch.no_grad()
    def predict(self, split: Split) -> Prediction:
        prediction = self.predict_objects(split)
        return (
            Prediction(prediction.trees, {**prediction.arrays, "sentences": self.texts.of(split)})
            if self.texts
            else prediction
        )
