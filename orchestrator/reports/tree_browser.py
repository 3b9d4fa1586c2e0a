"""What the report's tree browser shows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.gold import Gold

# So that the page stays at a few megabytes.
_MOST_TREES, _MOST_MODELS = 120_000, 48
# A span is two letters: these many past its start and its end. None of them needs escaping in JSON.
_FIRST_LETTER = 0x100


def _packed(parse: Brackets) -> list[str]:
    letters = (np.column_stack([parse.start, parse.end]) + _FIRST_LETTER).astype("<u4").tobytes().decode("utf-32-le")
    return [letters[2 * first : 2 * end] for first, end in pairwise([0, *parse.counts().cumsum().tolist()])]


def browser_view(
    name: str, texts: Sequence[str], gold: Gold | None, parses: Mapping[str, Brackets], *, root_counts: bool
) -> dict[str, Any]:
    """Pack one kind of tree for the page, given one parse of the test split for each configuration."""
    models = dict(list(parses.items())[:_MOST_MODELS])
    shown = min(len(texts), _MOST_TREES // max(1, len(models)))
    trees = gold.trees[:shown] if gold else [None] * shown
    return {
        "name": name,
        "total": len(texts),
        "rootCounts": root_counts,
        "texts": list(texts[:shown]),
        "gold": [tree and tree.nodes for tree in trees],
        "models": [[model, _packed(parse)[:shown]] for model, parse in models.items()],
    }
