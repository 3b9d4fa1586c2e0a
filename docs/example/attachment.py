"""A task: dependency arcs, scored by the share of words that get the right head."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.trees import Tree
from treesweep.tasks import Array, Metric, Task


def gold_heads(tree: Tree) -> list[int]:
    """Take a phrase's last word for its head. A real task would read its gold arcs from a file."""
    ends = [[end for start, end, _ in tree.nodes if start <= word < end - 1] for word in range(len(tree.words))]
    return [min(phrases, default=0) - 1 for phrases in ends]


class Attachment(Task[NDArray[Any]]):
    output = Array("heads", per="word")
    title = "attachment"
    metrics = (Metric("uas", "UAS", charted=True, baseline=Metric("next_word", "(next word)", std=None)),)

    def score(self, prediction: NDArray[Any], category: str) -> dict[str, float]:
        if not (gold := self.sweep.source.gold.get("test")):
            return {}
        right = []
        next_word = []
        first = 0
        for item in self.items(category):
            length = len(self.sweep.corpus.captions["test"][item].split())
            if tree := gold.trees[item]:  # None for a sentence that is left out of the scores
                right += list(prediction[first : first + length] == gold_heads(tree))
                next_word += list(np.equal([*range(1, length), -1], gold_heads(tree)))
            first += length
        return {"uas": 100 * float(np.mean(right)), "next_word": 100 * float(np.mean(next_word))}

    def notes(self) -> list[str]:
        return ["UAS is the share of test words with the right head, where a gold phrase's head is its last word."]
