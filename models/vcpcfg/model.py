from dataclasses import replace

import torch
from torch import Tensor

from data_pipelines.batching import Batch
from data_pipelines.sentences import Sentences
from models.config import Inputs
from models.nn.layers import start_with_xavier
from models.pcfg.modality import Padded
from models.pcfg.sentence_model import SentenceModel, language_modality
from models.pcfg.settings import LanguageSettings
from models.structs.inside import inside
from models.vcpcfg.config import LCPCFGConfig, VCPCFGConfig
from models.vcpcfg.matching import SpanMatching

_MOST_DIVERGENCE = 20


class CompoundPCFG(SentenceModel):
    def __init__(self, settings: LanguageSettings, vocabulary_size: int, text_size: int = 0) -> None:
        super().__init__()
        self.language = language_modality(settings, None, vocabulary_size, text_size)


class VCPCFG(CompoundPCFG):
    def __init__(self, config: VCPCFGConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs.vocabulary_size)
        self.weight = config.contrastive_weight
        self.matching = SpanMatching(config, self._grammar.words.size, inputs.image_size)
        start_with_xavier(self.matching)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        potentials, divergence = self._grammar(batch.tokens, batch.lengths)
        chart = inside(replace(potentials, span_bonus=batch.span_bonus), second_order=True)
        language = (divergence.clamp_max(_MOST_DIVERGENCE) - chart.log_z).mean()
        words = self._grammar.words(batch.tokens)
        marginals = chart.marginals(differentiable=True)
        contrastive = self.matching(words, batch.lengths, marginals, batch.images).mean()
        return {
            "loss": language + self.weight * contrastive,
            "language_loss": language,
            "language_kl": divergence.mean(),
            "contrastive_loss": contrastive,
        }

    def parser_weights(self) -> dict[str, Tensor]:
        return dict(self.language.state_dict(prefix="language."))


class LCPCFG(CompoundPCFG):
    def __init__(self, config: LCPCFGConfig, inputs: Inputs) -> None:
        super().__init__(config, inputs.vocabulary_size, inputs.text_size)

    def _tokens(self, sentences: Sentences) -> Padded:
        features = sentences.features
        if features is None:
            raise ValueError("LC-PCFG needs the language model's features of the sentences")
        return lambda rows: (torch.from_numpy(sentences.padded(rows)), torch.from_numpy(features[rows]))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        fit = self.language(batch.tokens, batch.lengths, batch.texts, span_bonus=batch.span_bonus)
        return {"loss": fit.negative_elbo, "language_kl": fit.divergence}
