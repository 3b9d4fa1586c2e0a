"""What every analysis reads: a sweep's selected checkpoints, and what is known of its words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import SPECIAL_WORDS, Sentences
from data_pipelines.text.tags import commonest_tags
from models.api import Parser, TagsWords
from models.text_parser import TextParser
from orchestrator.results.rows import Result, TrialResult
from orchestrator.results.sweep import Sweep
from orchestrator.selection.outputs import WORD_TREES
from orchestrator.spec.plan import inputs_of

# A noun's tag means little until it has been trained on for a while.
_LEAST_NOUN_COUNT = 20


class Study:
    def __init__(self, sweep: Sweep, results: Sequence[Result]) -> None:
        self.sweep = sweep
        self.results = {result.name: result for result in results if result.gives(WORD_TREES.name)}
        self.corpus = sweep.corpus
        self.convention = sweep.spec.settings.scoring.convention

    def seeds(self, name: str | None) -> Sequence[TrialResult]:
        """Return a configuration's finished trials. It has none if `only=` left it out."""
        return self.results[name].finished if name in self.results and name else ()

    def trees(self, seed: TrialResult, split: str) -> Brackets:
        return WORD_TREES.read(self.sweep.store, seed.trial, seed.epoch, split)

    def parser(self, seed: TrialResult) -> Parser:
        weights = self.sweep.store.trial(seed.trial.id).parser(seed.epoch)
        return seed.trial.configuration.model.load_parser(weights, inputs_of(seed.trial, self.sweep.inputs))

    def parse(self, seed: TrialResult, sentences: Sentences) -> Brackets:
        return TextParser(self.parser(seed), seed.trial.text).parse(sentences)

    def word_tags(self, name: str | None) -> list[NDArray[np.float32]]:
        """Return each seed's matrix of word tags, if the model's tags have one or two dimensions."""
        parsers = (self.parser(seed) for seed in self.seeds(name) if seed.trial.configuration.model.tag_width in (1, 2))
        return [parser.word_tags() for parser in parsers if isinstance(parser, TagsWords)]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often each word is in the training captions."""
        return np.bincount(self.sweep.train.sentences.ids, minlength=len(self.corpus.vocabulary))

    def commonest(self, limit: int) -> NDArray[np.int64]:
        """Return the ids of the commonest words that have a letter in them."""
        words = self.corpus.vocabulary.words
        order = (-self.counts).argsort(kind="stable")
        real = [n for n in order if n >= len(SPECIAL_WORDS) and self.counts[n] and any(map(str.isalpha, words[n]))]
        return np.array(real[:limit], dtype=np.int64)

    @cached_property
    def parts_of_speech(self) -> dict[int, str]:
        """The commonest universal tag of each word of the dev captions that was trained on."""
        gold = self.sweep.source.gold.get("dev")
        ids = self.corpus.vocabulary.ids
        tags = commonest_tags(zip(self.corpus.captions["dev"], gold.tags, strict=False)) if gold else {}
        known = {ids[word]: tag for word, tag in tags.items() if ids.get(word, 0) >= len(SPECIAL_WORDS)}
        return {word: tag for word, tag in known.items() if self.counts[word]}

    def nouns_by_concreteness(self, tags: Sequence[NDArray[Any]]) -> list[int]:
        """Order the nouns from the most concrete, by their mean rank over the seeds' 1-d tags."""
        nouns = np.array([word for word, tag in self.parts_of_speech.items() if tag == "NOUN"], dtype=np.int64)
        nouns = np.sort(nouns[self.counts[nouns] >= min(_LEAST_NOUN_COUNT, self.counts[nouns].max(initial=0))])
        ranks = np.mean([(-seed[nouns, 0]).argsort(kind="stable").argsort() for seed in tags], axis=0)
        return list(nouns[ranks.argsort(kind="stable")].tolist())
