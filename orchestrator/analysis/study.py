"""What every analysis reads: a sweep's selected checkpoints, and what is known of its words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import SPECIAL_WORDS
from data_pipelines.tags import commonest_tags
from models.api import Parser, TagsWords
from orchestrator.results.outcome import Outcome, SeedOutcome
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import inputs_of

# A noun's tag means little until it has been trained on for a while.
_LEAST_NOUN_COUNT = 20


class Study:
    def __init__(self, sweep: Sweep, outcomes: Sequence[Outcome]) -> None:
        self.sweep, self.outcomes = sweep, {outcome.configuration.name: outcome for outcome in outcomes}
        self.corpus, self.convention = sweep.corpus, sweep.spec.settings.scoring.convention

    def seeds(self, name: str | None) -> Sequence[SeedOutcome]:
        """None of them if `only=` left the configuration out."""
        return self.outcomes[name].seeds if name in self.outcomes and name else ()

    def trees(self, seed: SeedOutcome, split: str) -> Brackets:
        output = seed.trial.configuration.model.language_output
        return self.sweep.store.trial(seed.trial.id).trees(seed.epoch, split, output)

    def parser(self, seed: SeedOutcome) -> Parser:
        weights = self.sweep.store.trial(seed.trial.id).parser(seed.epoch)
        return seed.trial.configuration.model.load_parser(weights, inputs_of(seed.trial, self.sweep.inputs))

    def word_tags(self, name: str | None) -> list[NDArray[np.float32]]:
        """For each seed, a row for each word. None of them unless the model's tags have one or two dimensions."""
        parsers = (self.parser(seed) for seed in self.seeds(name) if seed.trial.configuration.model.tag_width in (1, 2))
        return [parser.word_tags() for parser in parsers if isinstance(parser, TagsWords)]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Of each word, in the training captions."""
        return np.bincount(self.sweep.train.sentences.ids, minlength=len(self.corpus.vocabulary))

    def commonest(self, limit: int) -> NDArray[np.int64]:
        """Words with a letter in them."""
        words = self.corpus.vocabulary.words
        order = (-self.counts).argsort(kind="stable")
        real = [n for n in order if n >= len(SPECIAL_WORDS) and self.counts[n] and any(map(str.isalpha, words[n]))]
        return np.array(real[:limit], dtype=np.int64)

    @cached_property
    def parts_of_speech(self) -> dict[int, str]:
        """For each word of the dev captions that was trained on, its commonest universal tag there."""
        gold, ids = self.sweep.source.gold.get("dev"), self.corpus.vocabulary.ids
        tags = commonest_tags(zip(self.corpus.captions["dev"], gold.tags, strict=False)) if gold else {}
        return {
            ids[word]: tag
            for word, tag in tags.items()
            if ids.get(word, 0) >= len(SPECIAL_WORDS) and self.counts[ids[word]]
        }

    def nouns_by_concreteness(self, tags: Sequence[NDArray[Any]]) -> list[int]:
        """From the most concrete, by mean rank over the seeds' 1-d tags."""
        nouns = np.array([word for word, tag in self.parts_of_speech.items() if tag == "NOUN"], dtype=np.int64)
        nouns = np.sort(nouns[self.counts[nouns] >= min(_LEAST_NOUN_COUNT, self.counts[nouns].max(initial=0))])
        ranks = np.mean([(-own[nouns, 0]).argsort(kind="stable").argsort() for own in tags], axis=0)
        return list(nouns[ranks.argsort(kind="stable")].tolist())
