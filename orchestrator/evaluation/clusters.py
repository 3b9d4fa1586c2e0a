"""How well clusters match the types of part."""

import numpy as np
from numpy.typing import NDArray

COLLAPSED_SHARE = 0.8


def matched_parts(clusters: NDArray[np.int64], types: NDArray[np.int64]) -> int:
    """How many parts are right under the best one-to-one match of clusters to types (the Hungarian method)."""
    from scipy.optimize import linear_sum_assignment

    confusion = np.zeros((clusters.max(initial=0) + 1, types.max(initial=0) + 1), dtype=np.int64)
    np.add.at(confusion, (clusters, types), 1)
    return int(confusion[linear_sum_assignment(confusion, maximize=True)].sum())


def cluster_sizes(clusters: NDArray[np.int64]) -> list[int]:
    """Return the sizes of the non-empty clusters, the largest first."""
    return sorted(filter(None, np.bincount(clusters).tolist()), reverse=True)
