"""Choose the test objects of Figure 4, and gather what it shows of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from data_pipelines.features.images import as_grey
from data_pipelines.trees import Tree, format_tree
from orchestrator.results.sweep import Sweep

_PLAIN_TO_SEE = range(5, 13)
_SIDE = 128


@dataclass(frozen=True)
class Side:
    part_spans: Sequence[Span] | None
    sentence: str


@dataclass(frozen=True)
class Example:
    title: str
    images: Sequence[NDArray[np.uint8]]
    """The parts' images, grey on white."""
    names: Sequence[str]
    gold: Side
    predicted: Side


def _rows(sweep: Sweep) -> list[int]:
    """Choose the objects of `show=`, or else the first of each category that is neither trivial nor crowded."""
    corpus = sweep.corpus
    objects = corpus.objects["test"]
    if show := sweep.spec.settings.show:
        return [objects.ids.tolist().index(name) for name in show]
    by_category = (objects.rows_of((category,)).tolist() for category in corpus.categories)
    return [min(rows, key=lambda row: int(objects.counts[row]) not in _PLAIN_TO_SEE) for rows in by_category]


def _spans(tree: Tree | None) -> Sequence[Span] | None:
    return tree and [(start, end) for start, end, _ in tree.nodes]


def examples(sweep: Sweep, trees: Mapping[str, Brackets]) -> list[Example]:
    """Gather the chosen objects, given one seed's trees of the test split by their output's name."""
    source = sweep.source
    objects = sweep.corpus.objects["test"]
    assert source.parts
    predicted = {modality: brackets.spans() for modality, brackets in trees.items()}
    shards = sweep.shards()
    found = []
    for row in _rows(sweep):
        contents = shards.some_part_images(objects.select(np.array([row])).images().tolist())
        words = source.corpus.captions["test"][row].split()
        sentence = _spans(source.gold["test"].trees[row])
        gold = Side(_spans(source.parts.part_trees["test"].trees[row]), format_tree(words, sentence or []))
        parse = format_tree(words, predicted["language"][row]) if "language" in predicted else ""
        images = [np.array(as_grey(content).resize((_SIDE, _SIDE))) for content in contents]
        names = source.parts.part_names["test"][row]
        found.append(Example(str(objects.ids[row]), images, names, gold, Side(predicted["vision"][row], parse)))
    return found
