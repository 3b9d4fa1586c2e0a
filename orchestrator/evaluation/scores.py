"""F1 and recall against gold trees."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.gold import Gold
from data_pipelines.trees import brackets_of
from orchestrator.evaluation.agreement import counted, f1
from orchestrator.evaluation.conventions import Convention

LABELS = ("NP", "VP", "PP", "ADJP")


@dataclass(frozen=True)
class Scores:
    """From 0 to 100."""

    corpus_f1: float
    sentence_f1: float
    recall: dict[str, float]
    """For each of `LABELS` that the gold trees have."""


def _is_punctuation(word: str) -> bool:
    return all(unicodedata.category(char).startswith("P") or char == "`" for char in word) and word not in "&%#@"


class Scorer:
    """Scores any number of parses of the same sentences."""

    def __init__(self, gold: Gold, convention: Convention, *, drop_punctuation: bool = False) -> None:
        trees = [tree for tree in gold.trees if tree]
        self.convention = convention
        self._scored = np.array([tree is not None for tree in gold.trees])
        self._words = (
            np.array([not _is_punctuation(word) for tree in trees for word in tree.words]) if drop_punctuation else None
        )
        self._gold = self._prepare(brackets_of(trees))
        self._labelled = {label: self._prepare(brackets_of(trees, label=label)) for label in LABELS}
        self.sentences = len(trees)
        self.left_out = len(gold.trees) - len(trees)
        self.short_sentences = int((self._gold.lengths <= 2).sum())

    def _prepare(self, brackets: Brackets) -> Brackets:
        return counted(brackets if self._words is None else brackets.of_words(self._words), self.convention)

    def score(self, parse: Brackets) -> Scores:
        """`parse` has a tree for every sentence, those left out included."""
        predicted = self._prepare(parse.of_sentences(self._scored))
        right, total = predicted.shared_with(self._gold).counts(), predicted.counts() + self._gold.counts()
        recall = {
            label: 100 * len(predicted.shared_with(gold).keys) / len(gold.keys)
            for label, gold in self._labelled.items()
            if len(gold.keys)
        }
        return Scores(float(f1(right.sum(), total.sum())), float(f1(right, total).mean()), recall)

    def describe(self, items: str = "sentences", units: str = "words") -> str:
        parts: Sequence[str] = [
            f"{self.sentences:,} {items} scored",
            f"{self.short_sentences:,} of them of one or two {units}",
            *([f"{self.left_out:,} more left out"] if self.left_out else []),
        ]
        return ", ".join(parts)
