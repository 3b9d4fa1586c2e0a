"""What a model gives for a split, and how its predictions are read from the store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Corpus
from models.config import ModelConfig
from orchestrator.selection.agreement import pairwise_f1
from orchestrator.spec.conventions import Convention
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.workload.workload import Workload

P = TypeVar("P")
"""One checkpoint's prediction for a split, such as its `Brackets`."""
ALL = "all"
CAPTIONS = "captions"
"""The category that pools a set of objects, and the one category of a set of captions."""


def whole_category(corpus: Corpus) -> str:
    return ALL if corpus.categories else CAPTIONS


@dataclass(frozen=True)
class Output(ABC, Generic[P]):
    name: str
    """Its name among a config's `abilities` or `extra_tasks`."""
    agreement: Callable[[Sequence[P], Convention], NDArray[np.float64]] | None = None
    """The agreement, from 0 to 100, of every two dev predictions. Without it, the output has no say in selection."""

    def is_given_by(self, model: ModelConfig) -> bool:
        return self.name in (*model.abilities, *model.extra_tasks)

    @abstractmethod
    def read(self, store: Store, trial: Trial, epoch: int, split: str) -> P: ...

    @abstractmethod
    def of_items(self, prediction: P, keep: NDArray[np.bool_], corpus: Corpus, split: str) -> P:
        """Cut a prediction for a whole split down to the items to `keep`."""

    @abstractmethod
    def join(self, predictions: Sequence[P]) -> P: ...


@dataclass(frozen=True)
class Trees(Output[Brackets]):
    def read(self, store: Store, trial: Trial, epoch: int, split: str) -> Brackets:
        return store.trial(trial.id).trees(epoch, split, trial.configuration.model.tree_outputs[self.name])

    def of_items(self, prediction: Brackets, keep: NDArray[np.bool_], corpus: Corpus, split: str) -> Brackets:
        return prediction.of_sentences(keep)

    def join(self, predictions: Sequence[Brackets]) -> Brackets:
        return Brackets.concatenate(predictions)


@dataclass(frozen=True)
class Array(Output[NDArray[Any]]):
    """The entry of `Prediction.arrays` that has this name."""

    per: Literal["item", "word", "part"] = "item"
    """What each of its rows is about."""

    def read(self, store: Store, trial: Trial, epoch: int, split: str) -> NDArray[Any]:
        return store.trial(trial.id).arrays(epoch, split)[self.name]

    def of_items(self, prediction: NDArray[Any], keep: NDArray[np.bool_], corpus: Corpus, split: str) -> NDArray[Any]:
        if self.per == "word":
            keep = keep.repeat([len(caption.split()) for caption in corpus.captions[split]])
        return prediction[keep.repeat(corpus.objects[split].counts) if self.per == "part" else keep]

    def join(self, predictions: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(predictions)


class Similarities(Array):
    """Two vectors for each item, its sentence's and its object's. A product of the two kinds is a similarity."""

    def read(self, store: Store, trial: Trial, epoch: int, split: str) -> NDArray[Any]:
        arrays = store.trial(trial.id).arrays(epoch, split)
        return np.stack([arrays["sentences"], arrays["objects"]], axis=1)


WORD_TREES = Trees("language", pairwise_f1)
PART_TREES = Trees("vision", pairwise_f1)
CLUSTERS = Array("clusters", per="part")
SIMILARITIES = Similarities("retrieval")


def read_predictions(
    workload: Workload, output: Output[P], epochs: Mapping[Trial, int], split: str
) -> dict[int, dict[str, P]]:
    """Read predictions by seed, and then by the category of their trial. Those of all the categories are joined too."""
    categories = workload.corpus.categories
    whole = whole_category(workload.corpus)
    seeds: dict[int, dict[str, P]] = {}
    for trial, epoch in epochs.items():
        if output.is_given_by(trial.configuration.model):
            pieces = seeds.setdefault(trial.seed, {})
            pieces[trial.category or whole] = output.read(workload.store, trial, epoch, split)
            if trial.category and len(pieces) == len(categories):  # a split is in the order of the categories
                pieces[whole] = output.join([pieces[category] for category in categories])
    return dict(sorted(seeds.items()))
