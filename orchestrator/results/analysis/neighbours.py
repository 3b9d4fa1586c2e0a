"""The visual concreteness of Hessel et al. (2018): how far a word's images are each other's nearest neighbours."""

import numpy as np
import torch
from numpy.typing import NDArray

from data_pipelines.corpus import Split
from data_pipelines.storage.arrays import row_blocks
from data_pipelines.storage.files import digest

NEIGHBOURS = 50
MOST_IMAGES = 20_000
_ROWS_AT_ONCE = 512


def hessel_scores(train: Split, words: NDArray[np.int64]) -> NDArray[np.float64]:
    """Score each word: the share of its images' neighbours that have the word, over the share of all images that do.

    Rows of equal features are one image. A word of which no image was sampled gets NaN.
    """
    assert train.images
    features = train.images.features
    first_rows = dict[str, int]()
    hashes = (digest(row) for _, block in row_blocks(features) for row in block)
    alike = np.array([first_rows.setdefault(content, number) for number, content in enumerate(hashes)])
    has_content = np.concatenate([block.any(1) for _, block in row_blocks(features)])
    images = np.random.RandomState(0).permutation([row for row in first_rows.values() if has_content[row]])
    images = images[:MOST_IMAGES].astype(np.int64)
    if len(images) < 2:
        return np.full(len(words), np.nan)
    places = np.full(len(features), -1)
    columns = np.full(max(train.sentences.ids.max(), words.max()) + 1, -1)
    places[images] = np.arange(len(images))
    columns[words] = np.arange(len(words))
    image_of = places[alike[train.images.rows]].repeat(train.sentences.lengths)
    column_of = columns[train.sentences.ids]
    has = np.zeros((len(images), len(words)), dtype=bool)
    known = (image_of >= 0) & (column_of >= 0)
    has[image_of[known], column_of[known]] = True

    unit = torch.nn.functional.normalize(torch.from_numpy(features[images]))
    count = min(NEIGHBOURS, len(images) - 1)
    shared = np.zeros(len(words))
    for first in range(0, len(images), _ROWS_AT_ONCE):
        scores = unit[first : first + _ROWS_AT_ONCE] @ unit.T
        scores.diagonal(first).fill_(-torch.inf)
        rows, word = has[first : first + _ROWS_AT_ONCE].nonzero()
        np.add.at(shared, word, has[scores.topk(count).indices.numpy()[rows], word[:, None]].sum(1))
    sizes = has.sum(0).astype(np.float64)
    scores_of_words = np.full(len(words), np.nan)
    np.divide(shared * len(images), count * sizes**2, out=scores_of_words, where=sizes > 0)
    return scores_of_words
