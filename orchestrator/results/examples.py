"""Where one parser beats another: each gold span with the share of each side's seeds that find it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from data_pipelines.trees import format_tree
from orchestrator.evaluation.scores import Scorer
from orchestrator.selection.agreement import f1

_PATTERNS = 6
_SENTENCES = 3
_LONGEST_PATTERN = 6


class GoldSpan(NamedTuple):
    sentence: int
    """The number of the test sentence, from 1."""
    start: int
    end: int
    label: str
    tags: str
    words: str
    found_by_a: float
    found_by_b: float


class Pattern(NamedTuple):
    name: str
    spans: int
    recall_a: float
    recall_b: float
    example: str


class ExampleSentence(NamedTuple):
    number: int
    f1_a: float
    f1_b: float
    trees: tuple[str, str, str]
    """The gold tree, and those of the first seeds of A and of B."""


@dataclass(frozen=True)
class Examples:
    spans: Sequence[GoldSpan]
    patterns: tuple[list[Pattern], list[Pattern]]
    """The patterns in which A finds the most spans that B does not, and those in which B does."""
    sentences: tuple[list[ExampleSentence], list[ExampleSentence]]


def _gold_spans(gold: Gold, scorer: Scorer, sides: Sequence[Collection[Brackets]]) -> Iterator[GoldSpan]:
    shares = zip(*(np.mean([scorer.finds(parse) for parse in side], axis=0).tolist() for side in sides), strict=True)
    for (row, places), spans in zip(scorer.scored_tokens().items(), scorer.gold_spans().spans(), strict=True):
        tree = gold.trees[row]
        tags = gold.tags[row] if gold.tags else ()
        labels = defaultdict(list)
        assert tree
        for start, end, label in reversed(tree.nodes):
            labels[bisect_left(places, start), bisect_left(places, end)].append(label)
        for start, end in spans:
            within = places[start:end]
            label = "+".join(dict.fromkeys(filter(None, labels[start, end])))
            pattern = " ".join(tags[place] for place in within) if tags else ""
            words = " ".join(tree.words[within[0] : within[-1] + 1])
            yield GoldSpan(row + 1, within[0], within[-1] + 1, label, pattern, words, *next(shares))


def _patterns(spans: Sequence[GoldSpan], sign: int) -> list[Pattern]:
    groups = defaultdict[str, list[GoldSpan]](list)
    gains = Counter[str]()
    for span in spans:
        tags = span.tags.split() or [f"{span.end - span.start} words"]
        name = " ".join(
            [
                f"{span.label}:" if span.label else "",
                *tags[:_LONGEST_PATTERN],
                *["..."] * (len(tags) > _LONGEST_PATTERN),
            ]
        )
        groups[name.strip()].append(span)
    for name, group in groups.items():
        gains[name] = round(1000 * sign * sum(span.found_by_a - span.found_by_b for span in group))
    patterns = []
    for name, group in ((name, groups[name]) for name, gain in gains.most_common(_PATTERNS) if gain > 0):
        recalls = 100 * np.mean([(span.found_by_a, span.found_by_b) for span in group], axis=0)
        example = max(group, key=lambda span: sign * (span.found_by_a - span.found_by_b)).words
        patterns.append(Pattern(name, len(group), float(recalls[0]), float(recalls[1]), example))
    return patterns


def find_examples(gold: Gold, scorer: Scorer, first: Sequence[Brackets], second: Sequence[Brackets]) -> Examples:
    spans = list(_gold_spans(gold, scorer, [first, second]))
    rows = list(scorer.scored_tokens())
    f1_a, f1_b = (np.mean([f1(*scorer.counts(parse)) for parse in side], axis=0) for side in (first, second))
    predicted = first[0].spans(), second[0].spans()

    def sentences(sign: int) -> Iterator[ExampleSentence]:
        lead = sign * (f1_a - f1_b)
        for place in (place for place in np.argsort(-lead, kind="stable")[:_SENTENCES] if lead[place] > 0):
            row = rows[place]
            tree = gold.trees[row]
            assert tree
            right, one, other = (
                format_tree(tree.words, found)
                for found in ({node[:2] for node in tree.nodes}, *(side[row] for side in predicted))
            )
            yield ExampleSentence(row + 1, float(f1_a[place]), float(f1_b[place]), (right, one, other))

    return Examples(spans, (_patterns(spans, 1), _patterns(spans, -1)), (list(sentences(1)), list(sentences(-1))))
