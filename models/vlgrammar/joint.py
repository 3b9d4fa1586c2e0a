"""VLGrammar: a grammar of sentences and a grammar of parts, trained together with a contrastive loss."""

import torch
from torch import Tensor

from data_pipelines.batching import Batch
from data_pipelines.corpus import Split
from models.api import Prediction
from models.config import Inputs
from models.nn.contrastive import contrastive_loss
from models.pcfg.sentence_model import SentenceModel, language_modality
from models.vlgrammar.config import VLGrammarConfig
from models.vlgrammar.vision_model import ObjectModel


class VLGrammar(SentenceModel, ObjectModel):
    def __init__(self, config: VLGrammarConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs, aligned=True)
        self.config = config
        self.language = language_modality(config, config, inputs.vocabulary_size)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        words = self.language(batch.tokens, batch.lengths, span_bonus=batch.span_bonus)
        config = self.config
        parts = self.fit_objects(batch)
        contrastive = contrastive_loss(words.vectors, parts.vectors, margin=config.margin, negatives=config.negatives)
        grammars = config.language_weight * words.negative_elbo + config.vision_weight * parts.negative_elbo
        return {
            "loss": grammars + config.contrastive_weight * contrastive,  # Eq. 17
            "language_loss": words.negative_elbo,
            "language_kl": words.divergence,
            "vision_loss": parts.negative_elbo,
            "vision_kl": parts.divergence,
            "contrastive_loss": contrastive,
        }

    @torch.no_grad()
    def predict(self, split: Split) -> Prediction:
        parts = self.predict_objects(split)
        words = self.decode_sentences(split.sentences, align=True)
        return Prediction({**parts.trees, "language": words.trees}, {**parts.arrays, "sentences": words.vectors})
