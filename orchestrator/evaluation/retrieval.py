"""Picking the right item among eight."""

import numpy as np
from numpy.typing import NDArray

CANDIDATES = 8
DRAWS = 10


def retrieval_accuracy(scores: NDArray[np.float32]) -> float:
    """From 0 to 100. A row is a query, and its right item is on the diagonal.

    Each query meets several seeded draws of distractors, the same for every model. A tie earns its share.
    """
    chance, items = np.random.RandomState(0), len(scores)
    credit = 0.0
    for _ in range(DRAWS):
        offsets = 1 + chance.random_sample((items, items - 1)).argsort(1)[:, : CANDIDATES - 1]
        rivals = np.take_along_axis(scores, (np.arange(items)[:, None] + offsets) % items, 1)
        right = scores.diagonal()[:, None]
        credit += ((rivals <= right).all(1) / (1 + (rivals == right).sum(1))).mean()
    return float(100 * credit / DRAWS)
