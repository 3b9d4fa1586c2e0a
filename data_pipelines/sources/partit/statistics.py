"""Table 1 of Hong et al. (2021), for any set."""

from collections.abc import Sequence
from statistics import median

from data_pipelines.corpus import SPLITS
from data_pipelines.sentences import fold
from data_pipelines.sources.source import Source
from data_pipelines.trees import Tree

_Rule = tuple[frozenset[str], ...]


def _rules(tree: Tree) -> set[_Rule]:
    """Return a tree's rules. With no labels, a node is named by its set of part types, and a rule by its children."""
    ends: dict[int, list[int]] = {}
    for start, end, _ in tree.nodes:
        ends.setdefault(start, []).append(end)
    rules = set()
    for start, end, _ in tree.nodes:
        children = []
        left = start
        while left < end:
            right = max(
                (edge for edge in ends.get(left, ()) if edge <= end and (left, edge) != (start, end)), default=left + 1
            )
            children.append(frozenset(tree.words[left:right]))
            left = right
        rules.add(tuple(children))
    return rules


def _column(sentences: Sequence[list[str]], parts: Sequence[Sequence[str]], trees: Sequence[Tree]) -> dict[str, float]:
    rules = [_rules(tree) for tree in trees]
    sizes = {"parts": list(map(len, parts)), "rules": list(map(len, rules)) or [0], "words": list(map(len, sentences))}
    return {
        "objects": len(sentences),
        "parts": sum(sizes["parts"]),
        "part types": len({name for names in parts for name in names}),
        "rules": len(set[_Rule]().union(*rules)),
        **{
            f"{name}, {statistic}": measure(counts)
            for name, counts in sizes.items()
            for statistic, measure in (("median", median), ("most", max))
        },
        "vocabulary": len({word for words in sentences for word in words}),
    }


def statistics(source: Source) -> dict[str, dict[str, float]]:
    """Return the statistics for `all` and for each category, over every split."""
    assert source.parts
    corpus = source.corpus
    categories = [category for split in SPLITS for category in corpus.objects[split].categories.tolist()]
    sentences = [fold(caption).split() for split in SPLITS for caption in corpus.captions[split]]
    parts = [names for split in SPLITS for names in source.parts.part_names[split]]
    trees = [tree for split in SPLITS for tree in source.parts.part_trees[split].trees]
    columns = {}
    for name in ("all", *corpus.categories):
        rows = [row for row, category in enumerate(categories) if name in ("all", category)]
        gold = [tree for row in rows if (tree := trees[row])]
        columns[name] = _column([sentences[row] for row in rows], [parts[row] for row in rows], gold)
    return columns
