"""The base class of the models that have a grammar of sentences."""

from collections.abc import Mapping

import torch
from torch import Tensor

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import LabelledTree, Model
from models.nn.layers import start_with_xavier
from models.pcfg.language import LanguageGrammar
from models.pcfg.modality import Decoded, Modality, Padded
from models.pcfg.settings import AlignmentSettings, LanguageSettings
from models.pcfg.spans import WordSpans
from models.structs.derivations import Derivation
from models.structs.generation import generate


def language_modality(
    settings: LanguageSettings, alignment: AlignmentSettings | None, vocabulary_size: int, text_size: int = 0
) -> Modality:
    grammar = LanguageGrammar(settings, vocabulary_size, text_size)
    spans = WordSpans(settings, grammar.words, alignment.joint_size) if alignment else None
    short = alignment is not None and alignment.aligned_spans == "short"
    modality = Modality(grammar, spans, decoder=settings.decoder, short_spans=short)
    start_with_xavier(modality)
    return modality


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

    def decode_sentences(self, sentences: Sentences, *, align: bool) -> Decoded:
        return self.language.decode(self._tokens(sentences), sentences.lengths, align=align)

    def parse(self, sentences: Sentences) -> Brackets:
        return self.decode_sentences(sentences, align=False).trees

    def log_likelihood(self, sentences: Sentences) -> float:
        return self.language.log_likelihood(self._tokens(sentences), sentences.lengths)

    def _with_labels(self, nodes: Derivation) -> LabelledTree:
        nonterminals = len(self._grammar.rules.nonterminals)
        names = [
            f"NT{n + 1}" if n < nonterminals else f"T{n - nonterminals + 1}" for n in range(self._grammar.rules.symbols)
        ]
        return [(start, end, names[symbol]) for start, end, symbol in nodes]

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        return list(map(self._with_labels, self.language.derivations(self._tokens(sentences), sentences.lengths)))

    @torch.no_grad()
    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        grammar = self._grammar
        latent = torch.randn(1, grammar.latent_size, device=grammar.preterminals.device)
        root, binary = grammar.rules(latent)
        drawn = generate(root[0], binary[0], grammar.lexicon(latent)[0], max_length=max_length)
        return drawn and (grammar.words.words[drawn[0]].tolist(), self._with_labels(drawn[1]))
