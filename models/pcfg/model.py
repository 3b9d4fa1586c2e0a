from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from data_pipelines.batching import Batch
from data_pipelines.corpus import Images, Split
from models.api import Prediction
from models.config import Inputs, TrainSettings
from models.nn.contrastive import contrastive_loss
from models.nn.layers import start_with_xavier
from models.pcfg.config import PCFGConfig
from models.pcfg.sentence_model import SentenceModel, language_modality


class PCFG(SentenceModel):
    def __init__(self, config: PCFGConfig, inputs: Inputs) -> None:
        super().__init__()
        self.language = language_modality(config, config if config.grounded else None, inputs.vocabulary_size)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        fit = self.language(batch.tokens, batch.lengths, span_bonus=batch.span_bonus)
        return {"loss": fit.negative_elbo, "language_kl": fit.divergence}


class GroundedPCFG(PCFG):
    """A PCFG aligned by Eq. 15, with the whole image as the one visual constituent.

    An object's image features are the mean of its parts' features.
    """

    def __init__(self, config: PCFGConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs)
        self.config = config
        self.encoder = config.build_encoder().requires_grad_(False) if inputs.part_types else None
        self.images = nn.Linear(self.encoder.size if self.encoder else inputs.image_size, config.joint_size)
        start_with_xavier(self.images)
        self._training_images: Images | None = None

    def losses(
        self, train: Split, settings: TrainSettings, *, seed: int, device: torch.device
    ) -> Iterator[dict[str, Tensor]]:
        if self.encoder:
            if self._training_images is None:  # the encoder is frozen, so once is enough
                features = self.encoder.of_objects(train).cpu().numpy()
                self._training_images = Images(features, np.arange(len(features)))
            train = replace(train, images=self._training_images, pixels=None)
        return super().losses(train, settings, seed=seed, device=device)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        fit = self.language(batch.tokens, batch.lengths, span_bonus=batch.span_bonus)
        images = normalize(self.images(batch.images))
        contrastive = contrastive_loss(fit.vectors, images, margin=self.config.margin, negatives=self.config.negatives)
        return {
            "loss": fit.negative_elbo + self.config.contrastive_weight * contrastive,
            "language_loss": fit.negative_elbo,
            "language_kl": fit.divergence,
            "contrastive_loss": contrastive,
        }

    def predict(self, split: Split) -> Prediction:
        if not self.encoder:
            return super().predict(split)
        trees, sentences = self.decode_sentences(split.sentences, align=True)
        objects = normalize(self.images(self.encoder.of_objects(split))).detach().cpu().numpy()
        return Prediction({"language": trees}, {"sentences": sentences, "objects": objects})

    def parser_weights(self) -> dict[str, Tensor]:
        return dict(self.language.grammar.state_dict(prefix="language.grammar."))
