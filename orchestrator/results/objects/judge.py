"""Score predictions against the gold of a set of objects, by category and over all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import HELD_OUT
from data_pipelines.gold import Gold
from data_pipelines.partit.categories import PART_NAMES
from data_pipelines.source import Source
from data_pipelines.trees import Tree
from orchestrator.evaluation.clusters import matched_parts
from orchestrator.evaluation.retrieval import CANDIDATES, retrieval_accuracy
from orchestrator.evaluation.scores import Scorer
from orchestrator.spec.settings import ScoringSettings

ALL = "all"
MODALITIES = ("vision", "language")
_RELEASE_LIMITS = {"language": 45, "vision": 60}


@dataclass(frozen=True)
class Findings:
    """What one checkpoint predicts of one category."""

    trees: Mapping[str, Brackets] = field(default_factory=dict)
    """By modality."""
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)


def _release_keeps(modality: str, tree: Tree | None) -> bool:
    return tree is not None and len(tree.nodes) == len(tree.words) - 1 < _RELEASE_LIMITS[modality]


class Judge:
    def __init__(self, source: Source, scoring: ScoringSettings) -> None:
        assert source.parts
        self._scoring, self._objects = scoring, source.corpus.objects
        self.categories = source.corpus.categories
        self._gold: dict[tuple[str, str], list[Tree | None]] = {}
        self._kept: dict[str, NDArray[np.bool_]] = {}
        for split in HELD_OUT:
            trees = {"language": source.gold[split].trees, "vision": source.parts.part_trees[split].trees}
            fits = np.all([[_release_keeps(name, tree) for tree in own] for name, own in trees.items()], axis=0)
            self._kept[split] = kept = fits | (scoring.items == "all")
            for modality, own in trees.items():
                self._gold[split, modality] = [tree if keep else None for tree, keep in zip(own, kept, strict=True)]
        self._names = source.parts.part_names["test"]
        self._scorers: dict[tuple[str, str, str], Scorer | None] = {}

    def _rows(self, split: str, category: str) -> NDArray[np.int64]:
        return self._objects[split].rows_of(None if category == ALL else (category,))

    def scorer(self, split: str, modality: str, category: str) -> Scorer | None:
        """None if there is no gold tree to score against."""
        if (key := (split, modality, category)) not in self._scorers:
            trees = [self._gold[split, modality][row] for row in self._rows(split, category)]
            drop = self._scoring.punctuation == "drop" and modality == "language"
            gold = Gold(trees, modality)
            self._scorers[key] = Scorer(gold, self._scoring.convention, drop_punctuation=drop) if any(trees) else None
        return self._scorers[key]

    def _types(self, category: str) -> NDArray[np.int64]:
        """Of each test part; -1 for one that is not scored."""
        numbers = {name: number for number, name in enumerate(PART_NAMES[category])}
        rows, kept = self._rows("test", category), self._kept["test"]
        return np.array([numbers.get(name, -1) if kept[row] else -1 for row in rows for name in self._names[row]])

    def _tallies(self, category: str, found: Findings) -> dict[str, tuple[float, int]]:
        """Percentages, each with the number of things that it is over."""
        tallies = {}
        if "clusters" in found.arrays and (known := (types := self._types(category)) >= 0).any():
            total = int(known.sum())
            tallies["clusters_{}_accuracy"] = (
                100 * matched_parts(found.arrays["clusters"][known], types[known]) / total,
                total,
            )
            tallies["clusters_{}_commonest"] = 100 * np.bincount(types[known]).max() / total, total
        if "objects" in found.arrays and (kept := self._kept["test"][self._rows("test", category)]).sum() >= CANDIDATES:
            scores = found.arrays["sentences"][kept] @ found.arrays["objects"][kept].T
            tallies["retrieval_{}_text_to_image"] = retrieval_accuracy(scores), len(scores)
            tallies["retrieval_{}_image_to_text"] = retrieval_accuracy(scores.T), len(scores)
        return tallies

    def score(self, findings: Mapping[str, Findings]) -> dict[str, float]:
        """Test figures named ABILITY_CATEGORY_MEASURE. `all` pools the categories, if none is missing."""
        figures: dict[str, float] = {}
        for category, trees in self.with_all(findings).items():
            for modality, parse in trees.items():
                if scorer := self.scorer("test", modality, category):
                    scores = scorer.score(parse)
                    figures[f"{modality}_{category}_corpus_f1"] = scores.corpus_f1
                    figures[f"{modality}_{category}_sentence_f1"] = scores.sentence_f1
        pooled: dict[str, list[tuple[float, int]]] = {}
        for category, found in findings.items():
            for name, tally in self._tallies(category, found).items():
                figures[name.format(category)] = float(tally[0])
                pooled.setdefault(name.format(ALL), []).append(tally)
        if len(findings) == len(self.categories):
            for name, tallies in pooled.items():
                figures[name] = float(sum(share * count for share, count in tallies) / sum(n for _, n in tallies))
        return figures

    def with_all(self, findings: Mapping[str, Findings]) -> dict[str, Mapping[str, Brackets]]:
        """The trees by category and modality. A split is in the order of the categories, so `all` is the split's."""
        trees = {category: found.trees for category, found in findings.items()}
        if len(trees) == len(self.categories):
            in_order = [trees[category] for category in self.categories]
            trees[ALL] = {name: Brackets.concatenate([own[name] for own in in_order]) for name in in_order[0]}
        return trees
