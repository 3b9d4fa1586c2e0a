"""F1 and recall against gold trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from data_pipelines.tokens import is_punctuation
from data_pipelines.trees import brackets_of
from orchestrator.selection.agreement import counted, f1
from orchestrator.spec.conventions import LABELS, Convention, Punctuation


@dataclass(frozen=True)
class Scores:
    """A parse's scores against gold, each from 0 to 100."""

    corpus_f1: float
    sentence_f1: float
    recall: dict[str, float]
    """The recall of each of the scorer's labels that the gold trees have."""

    def figures(self) -> dict[str, float]:
        """Return the scores under their column names in `results.csv`."""
        recalls = {label.lower(): recall for label, recall in self.recall.items()}
        return {"f1": self.corpus_f1, "sentence_f1": self.sentence_f1, **recalls}


def _scored_tokens(gold: Gold, punctuation: Punctuation) -> list[list[bool]]:
    """Flag the tokens that count, for each sentence. A sentence that is not scored gets an empty list."""
    if punctuation != "kim":
        words = (tree.words if tree else [] for tree in gold.trees)
        return [[punctuation == "keep" or not is_punctuation(word) for word in line] for line in words]
    flags = ([tag != "." for tag in tags] if tree else [] for tree, tags in zip(gold.trees, gold.tags, strict=True))
    return [line if sum(line) > 1 else [] for line in flags]


class Scorer:
    """Scores any number of parses of the same sentences. `drop_punctuation` is short for `punctuation="drop"`."""

    def __init__(
        self,
        gold: Gold,
        convention: Convention,
        *,
        drop_punctuation: bool = False,
        punctuation: Punctuation = "keep",
        labels: Sequence[str] = LABELS,
        max_length: int | None = None,
    ) -> None:
        punctuation = "drop" if drop_punctuation else punctuation
        flags = _scored_tokens(gold, punctuation)
        self.convention = convention
        self._scored = np.array([bool(line) and sum(line) <= (max_length or np.inf) for line in flags])
        trees = [tree for tree in compress(gold.trees, self._scored) if tree]
        words = np.array([flag for line in compress(flags, self._scored) for flag in line], dtype=bool)
        self._words = None if punctuation == "keep" else words
        self._gold = self._prepare(brackets_of(trees))
        self._labelled = {label: self._prepare(brackets_of(trees, label=label)) for label in labels}
        self._flags = flags
        self.sentences = len(trees)
        self.left_out = len(gold.trees) - len(trees)
        self.short_sentences = int((self._gold.lengths <= 2).sum())
        self.lengths = self._gold.lengths
        self.labels = [label for label, gold in self._labelled.items() if len(gold.keys)]

    def _prepare(self, brackets: Brackets) -> Brackets:
        return counted(brackets if self._words is None else brackets.of_words(self._words), self.convention)

    def _counts(self, predicted: Brackets, label: str | None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        gold = self._labelled[label] if label else self._gold
        return predicted.shared_with(gold).counts(), gold.counts() + (gold if label else predicted).counts()

    def counts(self, parse: Brackets, label: str | None = None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The arguments of `f1`, for each scored sentence. With a label, they give its recall."""
        return self._counts(self._prepare(parse.of_sentences(self._scored)), label)

    def scored_tokens(self) -> dict[int, list[int]]:
        """Return the places of the tokens that count, by the number of each scored sentence."""
        return {row: np.flatnonzero(self._flags[row]).tolist() for row in np.flatnonzero(self._scored).tolist()}

    def gold_spans(self) -> Brackets:
        """Return the gold spans that count, over the scored sentences and tokens."""
        return self._gold

    def finds(self, parse: Brackets) -> NDArray[np.bool_]:
        """Flag each of `gold_spans` that a parse has."""
        return np.isin(self._gold.keys, self._prepare(parse.of_sentences(self._scored)).keys)

    def corpus_f1(self, parse: Brackets) -> float:
        return float(f1(*map(np.sum, self.counts(parse))))

    def score(self, parse: Brackets) -> Scores:
        """`parse` has a tree for every sentence, those left out included."""
        predicted = self._prepare(parse.of_sentences(self._scored))
        right, total = self._counts(predicted, None)
        recall = {label: float(f1(*map(np.sum, self._counts(predicted, label)))) for label in self.labels}
        return Scores(float(f1(right.sum(), total.sum())), float(f1(right, total).mean()), recall)

    def describe(self, items: str = "sentences", units: str = "words") -> str:
        parts: Sequence[str] = [
            f"{self.sentences:,} {items} scored",
            f"{self.short_sentences:,} of them of one or two {units}",
            *([f"{self.left_out:,} more left out"] if self.left_out else []),
        ]
        return ", ".join(parts)
