"""What a grammar's symbols stand for, read from its labelled trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from data_pipelines.sources.gold import Gold
from data_pipelines.tokens import is_punctuation
from models.api import LabelledTree

NO_CONSTITUENT = "(none)"


@dataclass
class Symbol:
    yields: Counter[str] = field(default_factory=Counter)
    """The words or the phrases that it covers."""
    rules: Counter[str] = field(default_factory=Counter)
    """Its pairs of children. A preterminal has none."""

    @property
    def uses(self) -> int:
        return self.yields.total()


def _children(nodes: LabelledTree) -> Iterator[tuple[str, str, str]]:
    """Yield each rule of a binary tree. Punctuation that the grammar never saw may lie between the children."""
    top_down = sorted(nodes, key=lambda node: (node[0], -node[1], node[2].startswith("T")))
    for place, (parent, left) in enumerate(pairwise(top_down)):
        if parent[2].startswith("NT"):
            right = next(node for node in top_down[place + 2 :] if node[0] >= left[1])
            yield parent[2], left[2], right[2]


def count_symbols(sentences: Sequence[Sequence[str]], trees: Sequence[LabelledTree]) -> dict[str, Symbol]:
    """Return the symbols that the trees use, the commonest first."""
    symbols = defaultdict[str, Symbol](Symbol)
    for words, nodes in zip(sentences, trees, strict=True):
        for start, end, label in nodes:
            symbols[label].yields[" ".join(words[start:end])] += 1
        for parent, left, right in _children(nodes):
            symbols[parent].rules[f"{left} {right}"] += 1
    return dict(sorted(symbols.items(), key=lambda item: (-item[1].uses, item[0])))


@dataclass(frozen=True)
class Agreement:
    """Symbols against gold tags or labels, as a count for each pair."""

    counts: Counter[tuple[str, str]]

    @property
    def matched(self) -> Counter[tuple[str, str]]:
        return Counter({pair: count for pair, count in self.counts.items() if pair[1] != NO_CONSTITUENT})

    def measures(self) -> dict[str, float]:
        """Return many-to-one accuracy and V-measure, and the accuracy of one symbol for everything, from 0 to 100."""
        from sklearn.metrics import v_measure_score
        from sklearn.metrics.cluster import contingency_matrix

        symbols, gold = zip(*self.matched.elements(), strict=True)
        table = contingency_matrix(gold, symbols)
        return {
            "many-to-one": 100 * table.max(0).sum() / table.sum(),
            "V-measure": 100 * v_measure_score(gold, symbols),
            "one symbol for all": 100 * table.sum(1).max() / table.sum(),
        }


def tag_agreement(gold: Gold, trees: Sequence[LabelledTree]) -> Agreement:
    """Pair each word's preterminal with its gold tag, from the treebank's own set if the store has that."""
    counts = Counter[tuple[str, str]]()
    for tags, nodes in zip(gold.own_tags or gold.tags, trees, strict=False):
        words = (node for node in nodes if tags and node[1] - node[0] == 1 and node[2].startswith("T"))
        counts.update((label, tags[start]) for start, _, label in words)
    return Agreement(counts)


def label_agreement(gold: Gold, trees: Sequence[LabelledTree]) -> Agreement:
    """Pair each phrase's symbol with the top gold label over the same words. Punctuation and whole sentences aside."""
    counts = Counter[tuple[str, str]]()
    for tree, nodes in zip(gold.trees, trees, strict=False):
        if not tree or not any(label for _, _, label in tree.nodes):
            continue
        words_before = [0, *accumulate(not is_punctuation(word) for word in tree.words)]
        labels = {(words_before[start], words_before[end]): label for start, end, label in tree.nodes if label}
        for start, end, symbol in nodes:
            span = (words_before[start], words_before[end])
            if 1 < span[1] - span[0] < words_before[-1]:
                counts[symbol, labels.get(span, NO_CONSTITUENT)] += 1
    return Agreement(counts)
