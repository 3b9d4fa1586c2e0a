"""The base class of the models that have a grammar of sentences."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import LabelledTree, Model
from models.nn.layers import start_with_xavier
from models.nn.pretrained_words import start_from_vectors
from models.pcfg.language import LanguageGrammar
from models.pcfg.modality import Decoded, Modality, Padded
from models.pcfg.settings import AlignmentSettings, LanguageSettings
from models.pcfg.spans import WordSpans
from models.structs.derivations import Derivation, with_labels
from models.structs.generation import draw, generate
from models.structs.inside import inside
from models.structs.low_rank_symbols import FactoredPotentials
from models.structs.potentials import Potentials


def language_modality(
    settings: LanguageSettings, alignment: AlignmentSettings | None, vocabulary_size: int, text_size: int = 0
) -> Modality:
    grammar = LanguageGrammar(settings, vocabulary_size, text_size)
    spans = WordSpans(settings, grammar.words, alignment.joint_size) if alignment else None
    short = alignment is not None and alignment.aligned_spans == "short"
    modality = Modality(grammar, spans, decoder=settings.decoder, short_spans=short)
    start_with_xavier(modality)
    return modality


class Chart(NamedTuple):
    """What the inside pass gives for a batch. A gradient flows through all of it."""

    loss: Float[Tensor, ""]
    """The grammar's own loss: the negative log likelihood or, for a compound PCFG, the negative ELBO."""
    log_z: Float[Tensor, " batch"]
    marginals: Float[Tensor, "batch first last nonterminal"]
    """The probability that each span of two words or more is a constituent with each label."""
    potentials: Potentials | FactoredPotentials


class SentenceModel(Model):
    language: Modality

    @property
    def _grammar(self) -> LanguageGrammar:
        assert isinstance(self.language.grammar, LanguageGrammar)
        return self.language.grammar

    def _tokens(self, sentences: Sentences) -> Padded:
        return lambda rows: torch.from_numpy(sentences.padded(rows))

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self._grammar.words.count(train.sentences)
        super().start(train, stages)

    def take_word_vectors(self, vectors: NDArray[np.float32]) -> None:
        embeddings = [module for module in self.modules() if isinstance(module, torch.nn.Embedding)]
        for layer in (self._grammar.emission[-1], *embeddings):
            assert isinstance(layer.weight, Tensor)
            start_from_vectors(layer.weight, vectors, self._grammar.words.words)

    def decode_sentences(self, sentences: Sentences, *, align: bool) -> Decoded:
        return self.language.decode(self._tokens(sentences), sentences.lengths, align=align)

    def parse(self, sentences: Sentences) -> Brackets:
        return self.decode_sentences(sentences, align=False).trees

    def log_likelihood(self, sentences: Sentences) -> float:
        return self.language.log_likelihood(self._tokens(sentences), sentences.lengths)

    def log_probs(self, sentences: Sentences) -> NDArray[np.float64]:
        log_zs = [log_z for log_z, _ in self.language.posteriors(self._tokens(sentences), sentences.lengths)]
        return np.where(sentences.lengths > 1, log_zs, -np.inf)  # the root always has two children

    def marginals(self, sentences: Sentences) -> list[NDArray[np.float64]]:
        return [spans for _, spans in self.language.posteriors(self._tokens(sentences), sentences.lengths)]

    def chart(self, batch: Batch) -> Chart:
        """Run the inside pass on a training batch, for a loss that is built on the grammar's own."""
        texts = [batch.texts] if isinstance(self._grammar.posterior, torch.nn.Linear) else []
        potentials, divergence = self._grammar(batch.tokens, batch.lengths, *texts)
        potentials = replace(potentials, span_bonus=batch.span_bonus)
        chart = inside(potentials, second_order=True)
        return Chart((divergence - chart.log_z).mean(), chart.log_z, chart.marginals(differentiable=True), potentials)

    def _with_labels(self, nodes: Derivation) -> LabelledTree:
        return with_labels(nodes, len(self._grammar.rules.nonterminals))

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        return list(map(self._with_labels, self.language.derivations(self._tokens(sentences), sentences.lengths)))

    @torch.no_grad()
    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        grammar = self._grammar
        latent = torch.randn(1, grammar.latent_size, device=grammar.preterminals.device)
        root, binary = grammar.rules(latent)

        def draw_children(parent: int) -> tuple[int, int]:
            return divmod(draw(binary[0, parent].exp()), int(binary.shape[2]))

        drawn = generate(root[0].exp(), draw_children, grammar.lexicon(latent)[0].exp(), max_length=max_length)
        return drawn and (grammar.words.words[drawn[0]].tolist(), self._with_labels(drawn[1]))
