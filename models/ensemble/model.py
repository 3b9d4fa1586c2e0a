import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, zip_longest

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.batching import Batch, batch_of, shuffled_rows
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import LabelledTree, Model
from models.config import Inputs, TrainSettings
from models.ensemble.config import EnsembleConfig, GrammarKind
from models.ensemble.grammar import ClassPCFG
from models.nn.words import SpelledWords
from models.pcfg.sentence_model import Chart
from models.structs.mbr import Scores, by_row, exact_brackets
from models.structs.segments import crossing, straddling
from models.word_classes.edges import CLASS_MODELS, object_edges
from models.word_classes.hmm import WordClasses

_CHART_CELLS = 1 << 14
# The grammars of segments vary more from seed to seed, so each has half the say.
_SENTENCE_WEIGHT = 2
_STRADDLE_PENALTY = 1.0
_OBJECT_BONUS = 0.5
# Where no grammar joins the segments, they branch to the right.
_FINAL_BONUS = 0.001
# Two words have only one tree.
_LEAST_LENGTH = 3


def _split_for(kind: GrammarKind, train: Split) -> Split:
    """Return the sentences or the segments that a grammar trains on, with the votes of its own teacher."""
    votes = train.votes and train.votes.of_teacher(kind.teacher)
    if not kind.reads_segments:
        return Split(train.sentences, votes=votes)
    segments = train.sentences.of_segments()
    return Split(segments, votes=votes and votes.regrouped(segments.lengths))


def _endless_rows(split: Split, settings: TrainSettings, seed: int) -> Iterator[NDArray[np.int64]]:
    usable = split.within(max_length=settings.max_length, max_parts=None)
    has_choice = usable & (split.sentences.lengths >= _LEAST_LENGTH)
    rows = np.flatnonzero(has_choice if has_choice.any() else usable)
    chosen = split.select(rows)
    for again in count(seed):
        for batch in shuffled_rows(chosen, size=settings.batch_size, seed=again % 2**32, similar=settings.similar):
            yield rows[batch]


class EnsemblePCFG(Model):
    """In each step, `loss` is called once for each grammar, with a batch of its own."""

    def __init__(self, config: EnsembleConfig, inputs: Inputs) -> None:
        super().__init__()
        self.config = config
        self.words = SpelledWords(inputs.vocabulary_size, config.max_words)
        self.members = nn.ModuleList(ClassPCFG(kind, self.words.size) for kind in config.grammars())
        self.classes = nn.ModuleList(self._new_classes() for _ in range(min(CLASS_MODELS, len(self.members))))
        """The word classes of the first grammars. Parsing reads them too."""
        self._turn = 0

    def _new_classes(self) -> WordClasses:
        return WordClasses(self.words.size, self.config.preterminals)

    @property
    def grammars(self) -> list[ClassPCFG]:
        """The grammars of whole sentences come first. The very first gives the labels and the samples."""
        return [member for member in self.members if isinstance(member, ClassPCFG)]

    @property
    def _of_sentences(self) -> list[ClassPCFG]:
        return self.grammars[: self.config.sentence_grammars]

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.words.count(train.sentences)
        segments = self.words.read(train.sentences).of_segments()
        # Classes of its own make each grammar less like the others.
        for grammar, kept in zip_longest(self.grammars, self.classes) if self.config.word_classes else ():
            classes = kept or self._new_classes()
            assert isinstance(classes, WordClasses)
            classes.learn(segments)
            grammar.start_from(classes)
        super().start(train, stages)

    def take_word_vectors(self, vectors: NDArray[np.float32]) -> None:
        of_common_words = vectors[self.words.common.words.cpu().numpy()]
        # A spelling has no vector.
        padded = np.pad(of_common_words, [(0, self.words.size - len(of_common_words)), (0, 0)])
        for grammar in self.grammars:
            grammar.take_word_vectors(padded)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.grammars[self._turn].loss(batch)

    def chart(self, batch: Batch) -> Chart:
        """Run the inside pass of the grammar whose batch this is, for a loss that is built on the grammar's own."""
        return self.grammars[self._turn].chart(batch)

    def losses(
        self, train: Split, settings: TrainSettings, *, seed: int, device: torch.device
    ) -> Iterator[dict[str, Tensor]]:
        renumbered = replace(train, sentences=self.words.read(train.sentences))
        kinds = self.config.grammars()
        splits = [_split_for(kind, renumbered) for kind in kinds]
        seeds = np.random.SeedSequence(seed).generate_state(len(kinds)).tolist()
        streams = [_endless_rows(split, settings, own) for split, own in zip(splits, seeds, strict=True)]
        steps = settings.steps or math.ceil(len(train.sentences) / settings.batch_size)
        for step in range(steps):
            focus = settings.focus * (1 - (1 - self.config.final_focus) * step / steps)
            losses = []
            for turn, (kind, split, stream) in enumerate(zip(kinds, splits, streams, strict=True)):
                self._turn = turn
                batch = batch_of(split, next(stream), device, focus=focus * kind.focus)
                # Per word, so that a batch of long sentences does not outweigh the other grammars' batches.
                words = float(batch.lengths.float().mean())
                losses.append({name: value / words for name, value in self.loss(batch).items()})
            yield {name: torch.stack([each[name] for each in losses]).sum() for name in losses[0]}

    def _charts(self, sentences: Sentences, dtype: torch.dtype) -> Scores:
        """A span's probability is its weighted mean marginal, over the grammars that can have it."""
        read = self.words.read(sentences)
        of_grammars = [grammar.charts(read, dtype) for grammar in self.grammars]
        weights = [1 if grammar.kind.reads_segments else _SENTENCE_WEIGHT for grammar in self.grammars]
        starts_segment = sentences.starts_segment()

        def of_rows(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            is_crossing = crossing(starts_segment[sentences.places(rows)])
            voters = np.where(is_crossing, _SENTENCE_WEIGHT * self.config.sentence_grammars, sum(weights))
            votes = sum(weight * charts(rows) for weight, charts in zip(weights, of_grammars, strict=True))
            return np.asarray(votes / voters)

        return of_rows

    def _scores(self, sentences: Sentences, dtype: torch.dtype) -> Scores:
        """Punctuation and word classes add to a span's probability."""
        charts = self._charts(sentences, dtype)
        starts_segment = sentences.starts_segment()
        objects = np.zeros((2, len(sentences.ids)))
        if self.config.word_classes:
            objects = object_edges(self.classes, self.words.read(sentences).of_segments())

        def scores(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            places = sentences.places(rows)
            opens, closes = objects[:, places]
            chart = charts(rows) - _STRADDLE_PENALTY * straddling(starts_segment[places])
            chart += _OBJECT_BONUS * opens[:, :, None] * closes[:, None, :] * ~crossing(starts_segment[places])
            chart[:, :, -1] += _FINAL_BONUS
            return chart

        return scores

    @torch.no_grad()
    def parse(self, sentences: Sentences) -> Brackets:
        return exact_brackets(sentences, self._scores, cells=_CHART_CELLS, on_cpu=self.words.endings.is_cpu)

    @torch.no_grad()
    def marginals(self, sentences: Sentences) -> list[NDArray[np.float64]]:
        return by_row(sentences.lengths, self._charts(sentences, torch.float64), cells=_CHART_CELLS)

    def log_probs(self, sentences: Sentences) -> NDArray[np.float64]:
        """Return the log of the mean probability under the grammars of whole sentences."""
        read = self.words.read(sentences)
        by_grammar = np.stack([grammar.log_probs(read) for grammar in self._of_sentences])
        return np.asarray(np.logaddexp.reduce(by_grammar) - np.log(len(by_grammar)))

    def log_likelihood(self, sentences: Sentences) -> float:
        return float(self.log_probs(sentences)[sentences.lengths > 1].sum())

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        return self.grammars[0].with_labels(self.words.read(sentences), self.parse(sentences))

    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        drawn = self.grammars[0].generate(max_length=max_length)
        return drawn and (self.words.ids_of(drawn[0]), drawn[1])
