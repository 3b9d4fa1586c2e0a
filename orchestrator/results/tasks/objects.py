"""The tasks that only objects have: clustering their parts, and retrieval."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import HELD_OUT
from data_pipelines.sources.partit.categories import PART_NAMES
from data_pipelines.trees import Tree
from orchestrator.evaluation.clusters import COLLAPSED_SHARE, cluster_sizes, matched_parts
from orchestrator.evaluation.retrieval import CANDIDATES, DRAWS, retrieval_accuracy
from orchestrator.results.rows import Numbers, Result
from orchestrator.results.tasks.task import Metric, Task
from orchestrator.selection.outputs import CLUSTERS, SIMILARITIES, P

RELEASE_MOST_WORDS = 45
RELEASE_MOST_PARTS = 60


class ObjectTask(Task[P]):
    @property
    def is_reported(self) -> bool:
        return self.output.name in self.sweep.spec.settings.report

    @cached_property
    def scored(self) -> dict[str, NDArray[np.bool_]]:
        """Which objects are scored, by split. `scoring.items=release` drops those that VLGrammar's release does."""

        def fit(trees: Sequence[Tree | None], most: int) -> NDArray[np.bool_]:
            return np.array([bool(tree and len(tree.nodes) == len(tree.words) - 1 < most) for tree in trees], bool)

        gold = self.sweep.source.all_gold()
        keeps_all = self.sweep.spec.settings.scoring.items == "all"
        return {
            split: fit(gold[split].trees, RELEASE_MOST_WORDS) & fit(gold[f"{split}-vision"].trees, RELEASE_MOST_PARTS)
            | keeps_all
            for split in HELD_OUT
        }


class _Pooled(ObjectTask[NDArray[Any]]):
    """A task whose categories cannot be scored as one, so that `all` is the weighted mean of their scores."""

    @abstractmethod
    def weight(self, category: str) -> int: ...

    def score_whole(self, prediction: NDArray[Any], by_category: Mapping[str, Numbers]) -> Numbers:
        weighted = [(scores, self.weight(category)) for category, scores in by_category.items() if scores]
        names = weighted[0][0] if weighted else {}
        total = sum(weight for _, weight in weighted)
        return {name: sum(scores[name] * weight for scores, weight in weighted) / total for name in names}


class Clustering(_Pooled):
    output = CLUSTERS
    title = "clustering"
    modality = "vision"
    metrics = (Metric("accuracy", charted=True, baseline=Metric("commonest", "(commonest part)", std=None)),)

    def _types(self, category: str) -> NDArray[np.int64]:
        """Return the type of each test part, or -1 for a part that is not scored."""
        assert self.sweep.source.parts
        numbers = {name: number for number, name in enumerate(PART_NAMES[category])}
        names = self.sweep.source.parts.part_names["test"]
        scored = self.scored["test"]
        return np.array([numbers.get(name, -1) if scored[n] else -1 for n in self.items(category) for name in names[n]])

    def weight(self, category: str) -> int:
        return int((self._types(category) >= 0).sum())

    def score(self, prediction: NDArray[Any], category: str) -> Numbers:
        types = self._types(category)
        known = types >= 0
        total = int(known.sum())
        if not total:
            return {}
        matched = matched_parts(prediction[known], types[known])
        commonest = int(np.bincount(types[known]).max())
        return {"accuracy": 100 * matched / total, "commonest": 100 * commonest / total}

    def count(self, predictions: Mapping[int, NDArray[Any]]) -> Mapping[str, Mapping[int, Sequence[int]]]:
        sizes = {seed: cluster_sizes(clusters) for seed, clusters in predictions.items()}
        return {"cluster_sizes": sizes} if self.is_reported else {}

    def refine(self, result: Result) -> Result:
        flags = [
            (seed, f"collapsed: one cluster has {share:.0%} of the parts ({row.key.category}, seed {seed})")
            for row in result.rows
            for seed, sizes in row.counts.get("cluster_sizes", {}).items()
            if (share := sizes[0] / sum(sizes)) >= COLLAPSED_SHARE
        ]
        return replace(result, flags=[*result.flags, *(flag for _, flag in sorted(flags, key=lambda pair: pair[0]))])

    def notes(self) -> list[str]:
        return ["Accuracy is that of the best one-to-one match of clusters to part types. results.csv has their sizes."]


class RetrievalTask(_Pooled):
    output = SIMILARITIES
    title = "retrieval"
    modality = "both"
    metrics = (Metric("text_to_image", "IR", charted=True), Metric("image_to_text", "TR", charted=True))

    def weight(self, category: str) -> int:
        return int(self.scored["test"][self.items(category)].sum())

    def score(self, prediction: NDArray[Any], category: str) -> Numbers:
        scored = self.scored["test"][self.items(category)]
        if scored.sum() < CANDIDATES:
            return {}
        similarities = prediction[scored, 0] @ prediction[scored, 1].T
        return {"text_to_image": retrieval_accuracy(similarities), "image_to_text": retrieval_accuracy(similarities.T)}

    def notes(self) -> list[str]:
        return [
            f"IR finds a sentence's object and TR an object's sentence, among {CANDIDATES} of its category, over "
            f"{DRAWS} seeded draws; chance is {100 / CANDIDATES}. A category needs {CANDIDATES} test objects."
        ]
