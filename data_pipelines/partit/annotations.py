"""What is known of a PartIt set beside its corpus. It holds gold, so training never sees it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from data_pipelines.gold import Gold

_SHOWN_OF_A_KIND = 3


class Problem(NamedTuple):
    path: str
    """Within the data folder."""
    effect: str
    """As it reads before a count."""
    cause: str


@dataclass(frozen=True)
class Annotations:
    part_names: Mapping[str, Sequence[Sequence[str]]]
    """For each split and object, the name of each visible part."""
    part_trees: Mapping[str, Gold]
    """For each split, train too. Their words are the part names."""
    hidden_parts: int
    problems: Sequence[Problem]
    images: Callable[[], Iterator[tuple[str, bytes]]]
    """The path and content of every part image, in the order of their numbers."""

    def counts(self) -> dict[str, int]:
        return dict(Counter(problem.effect for problem in self.problems))

    def warnings(self) -> Iterator[str]:
        for effect, count in self.counts().items():
            own = [problem for problem in self.problems if problem.effect == effect]
            yield from (f"{problem.path}: {problem.cause}" for problem in own[:_SHOWN_OF_A_KIND])
            yield f"{effect}: {count:,}" + (" (problems.csv will list them all)" if count > _SHOWN_OF_A_KIND else "")
