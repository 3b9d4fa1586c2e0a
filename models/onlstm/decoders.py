"""Top-down decoders from a syntactic distance for each word to a tree. A tie goes to the earlier word."""

from collections.abc import Sequence

from data_pipelines.brackets import Span


def original(distances: Sequence[float]) -> list[Span]:
    """Decode as Shen et al. do: the word with the greatest distance joins all that follows it.

    So `(a b) c` cannot be a right child.
    """
    spans = []
    pending = [(0, len(distances))]
    for start, end in pending:
        if end - start > 1:
            peak = max(range(start, end), key=distances.__getitem__)
            spans += [(start, end), *([(peak, end)] if start < peak < end - 1 else [])]
            pending += [(start, peak), (peak + 1, end)]
    return spans


def unbiased(distances: Sequence[float]) -> list[Span]:
    """Split each span at its widest gap, a word's distance being that of the gap before it. Any tree can result."""
    spans = [(0, len(distances))] if len(distances) > 1 else []
    for start, end in spans:
        gap = max(range(start + 1, end), key=distances.__getitem__)
        spans += [(left, right) for left, right in ((start, gap), (gap, end)) if right - left > 1]
    return spans
