"""The data of the report's tree browser. The scorer has decided every mark and F1, and the page only draws them."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.span_marks import MarkedParse, mark_spans

# Ten times MSCOCO's test set, and twenty times the Penn Treebank's.
MOST_SENTENCES = 50_000
MOST_ROWS = 48
_NO_F1 = 101
View = Mapping[str, Any]
"""One kind of tree in the tree browser."""


def _packed(marked: MarkedParse) -> str:
    """Compress five columns of 16-bit numbers: each sentence's spans and F1, then each span's start, end and mark."""
    parse = marked.parse
    counts = parse.counts()[:MOST_SENTENCES]
    f1 = np.nan_to_num(marked.sentence_f1[:MOST_SENTENCES], nan=_NO_F1).round()
    of_spans = [column[: counts.sum()] for column in (parse.start, parse.end, marked.marks)]
    numbers = np.concatenate([counts, f1, *of_spans]).astype("<u2")
    return base64.b64encode(zlib.compress(numbers.tobytes())).decode()


def browser_view(
    name: str,
    texts: Sequence[str],
    gold: Gold | None,
    parses: Mapping[str, Brackets],
    *,
    scorer: Scorer | None = None,
    method: str = "",
    ids: Sequence[str] = (),
) -> View:
    """Pack one kind of tree for the page, given one test parse for each row, and any objects' ids."""
    shown = min(len(texts), MOST_SENTENCES)
    trees = gold.trees[:shown] if gold else [None] * shown
    rows = list(parses)[:MOST_ROWS]
    which = f"each of the first {MOST_ROWS} rows" if len(parses) > MOST_ROWS else "each row"
    return {
        "name": name,
        "total": len(texts),
        "note": f"The first seed of {which} is shown." + (f" Scoring: {method}." if scorer and method else ""),
        "texts": list(texts[:shown]),
        "ids": list(ids[:shown]),
        "gold": [tree and tree.nodes for tree in trees],
        "models": [[row, _packed(mark_spans(parses[row], scorer))] for row in rows],
    }
