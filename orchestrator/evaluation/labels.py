"""Choose the labels whose recall is scored."""

import re
from collections import Counter
from collections.abc import Sequence

from data_pipelines.sources.gold import Gold
from orchestrator.spec.conventions import COMMONEST, FIELD, FIELD_LABELS, LABELS

# A label names a column of results.csv, where every other name is longer or is listed here.
_COLUMN = re.compile(r"(?!(DATA|FLAGS|SEEDS|SEED|EPOCH|ROOT|TOP)$)[A-Z]{1,5}")
_STRAY_SHARE = 0.0005


def _by_frequency(gold: Gold | None) -> list[str]:
    """Return the labels of the gold spans below the root, the commonest first, without strays."""
    trees = filter(None, gold.trees) if gold else ()
    counts = Counter(label for tree in trees for start, end, label in set(tree.nodes) if end - start < len(tree.words))
    least = _STRAY_SHARE * counts.total()
    labels = [label for label, count in counts.items() if count >= least and _COLUMN.fullmatch(label)]
    return sorted(labels, key=lambda label: (-counts[label], label))


def labels_to_show(asked: Sequence[str], gold: Gold | None) -> list[str]:
    """Replace `COMMONEST` and `FIELD` with the labels that they stand for on this gold."""
    found = _by_frequency(gold) if {COMMONEST, FIELD} & set(asked) else []
    is_like_english = not found or set(FIELD_LABELS) <= set(found)
    meanings: dict[str, Sequence[str]] = {
        COMMONEST: found[: len(LABELS)] or LABELS,
        FIELD: FIELD_LABELS if is_like_english else found[: len(FIELD_LABELS)],
    }
    return list(dict.fromkeys(label for name in asked for label in meanings.get(name, [name])))


def labels_to_store(asked: Sequence[str], gold: Gold | None) -> list[str]:
    """Return the labels that are shown, and then those that `results.csv` has on any data."""
    return list(dict.fromkeys([*labels_to_show(asked, gold), *LABELS, *(FIELD_LABELS if FIELD in asked else ())]))
