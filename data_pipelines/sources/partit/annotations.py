"""The annotations of a PartIt set, kept apart from its corpus. They hold gold, so training never sees them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from data_pipelines.sources.gold import Gold

_WARNINGS_PER_EFFECT = 3


class Problem(NamedTuple):
    path: str
    """The path of the faulty file or folder, within the data folder."""
    effect: str
    """The problem's consequence, worded to come before a count, as in `objects left out: 3`."""
    cause: str


@dataclass(frozen=True)
class Annotations:
    part_names: Mapping[str, Sequence[Sequence[str]]]
    """For each split and object, the name of each visible part."""
    part_trees: Mapping[str, Gold]
    """The gold trees of parts for each split, train included. Their words are the part names."""
    hidden_parts: int
    problems: Sequence[Problem]
    images: Callable[[], Iterator[tuple[str, bytes]]]
    """The path and content of every part image, in the order of their numbers."""

    def counts(self) -> dict[str, int]:
        return dict(Counter(problem.effect for problem in self.problems))

    def warnings(self) -> Iterator[str]:
        for effect, count in self.counts().items():
            problems = [problem for problem in self.problems if problem.effect == effect]
            yield from (f"{problem.path}: {problem.cause}" for problem in problems[:_WARNINGS_PER_EFFECT])
            yield f"{effect}: {count:,}" + (
                " (problems.csv will list them all)" if count > _WARNINGS_PER_EFFECT else ""
            )
