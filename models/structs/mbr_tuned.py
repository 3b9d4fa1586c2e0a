"""The compiled form of `mbr.py`'s decoder, for sequences that all have full length."""

import numpy as np

from models.jit import Buffer, kernel


@kernel
def decode(scores: Buffer, resolution: int, spans: Buffer, leads: Buffer) -> None:
    """Fill `spans` with each best tree's starts and ends, and `leads` with its lead over the next best tree."""
    batch, items, _ = scores.shape
    # Each best score is kept by its first item and by its last, so that both children are read along a row.
    by_first = np.zeros((items, items), np.int64)
    by_last = np.zeros((items, items), np.int64)
    splits = np.zeros((items, items), np.int64)
    margins = np.zeros((items, items), np.int64)
    lowest = -(2**61)
    for row in range(batch):
        for width in range(2, items + 1):
            for first in range(items - width + 1):
                last = first + width - 1
                best = lowest
                second = lowest
                split = first + 1
                for middle in range(first + 1, last + 1):
                    children = by_first[first, middle - 1] + by_last[last, middle]
                    second = max(second, min(best, children))
                    if children > best:
                        best = children
                        split = middle
                total = best + np.int64(np.rint(np.float64(scores[row, first, last]) * resolution))
                by_first[first, last] = total
                by_last[last, first] = total
                splits[first, last] = split
                margins[first, last] = best - second
        tree = spans[row]
        tree[0, 0] = 0
        tree[0, 1] = items
        found = 1
        lead = np.inf
        for node in range(items - 1):
            start = tree[node, 0]
            end = tree[node, 1]
            split = splits[start, end - 1]
            if end - start > 2:
                lead = min(lead, margins[start, end - 1] / resolution)
            for left, right in ((start, split), (split, end)):
                if right - left > 1:
                    tree[found, 0] = left
                    tree[found, 1] = right
                    found += 1
        leads[row] = lead
