"""Retrieval accuracy: how often the right item is picked among eight candidates."""

import numpy as np
from numpy.typing import NDArray

CANDIDATES = 8
DRAWS = 10


def retrieval_accuracy(scores: NDArray[np.float32]) -> float:
    """Return the accuracy, from 0 to 100. A row of `scores` is a query, and its right item is on the diagonal.

    Each query meets several seeded draws of distractors, the same for every model. A tie earns its share.
    """
    rng = np.random.RandomState(0)
    items = len(scores)
    credit = 0.0
    for _ in range(DRAWS):
        offsets = 1 + rng.random_sample((items, items - 1)).argsort(1)[:, : CANDIDATES - 1]
        distractors = np.take_along_axis(scores, (np.arange(items)[:, None] + offsets) % items, 1)
        right = scores.diagonal()[:, None]
        credit += ((distractors <= right).all(1) / (1 + (distractors == right).sum(1))).mean()
    return float(100 * credit / DRAWS)
