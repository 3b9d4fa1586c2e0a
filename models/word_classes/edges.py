"""Where word classes expect a phrase to start and to end."""

from collections.abc import Iterable
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from data_pipelines.sentences import Sentences
from models.structs.mbr import rows_of_one_length
from models.word_classes.hmm import WordClasses

CLASS_MODELS = 2
"""The number of independent sets of classes whose opinions are averaged."""
# The edge ratios at which a word scores one half, as the start of a phrase and as its end. Dev gold guided them.
_HALFWAY = np.array([[2.0], [0.5]])
_LEAST_RATIO = 0.02
_CHART_CELLS = 1 << 16


def edge_scores(models: Iterable[nn.Module], segments: Sentences) -> NDArray[np.float64]:
    """Score every word from 0 to 1: in the first row as the start of a phrase, and in the second as its end."""
    # In double precision, rounding that depends on the batch cannot change a tree.
    exact = [deepcopy(model).cpu().double() for model in models if isinstance(model, WordClasses)]
    ratios = np.empty((2, len(segments.ids)))
    for rows in rows_of_one_length(segments.lengths, _CHART_CELLS):
        words = torch.from_numpy(segments.padded(rows))
        by_model = _LEAST_RATIO + torch.stack([model.edge_ratios(words) for model in exact])
        ratios[:, segments.places(rows)] = by_model.log().mean(0).exp().numpy()
    return np.asarray(ratios / (ratios + _HALFWAY))


def object_edges(models: Iterable[nn.Module], segments: Sentences) -> NDArray[np.float64]:
    """Score every word as the first of an object, and as its last. An object follows a word that ends no phrase."""
    starts, ends = edge_scores(models, segments)
    is_first = segments.starts_segment()
    opens = np.where(is_first, 0, starts * (1 - np.roll(ends, 1)))
    closes = np.where(np.roll(is_first, -1), 1, ends * (1 - np.roll(ends, -1)))
    return np.stack([opens, closes])
