"""Binary trees as nested pairs, and the things that the generator builds of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

Range = tuple[float, float]
Node = Any
"""A leaf, a plain tuple of two nodes, or None for nothing."""


@dataclass(frozen=True)
class Box:
    """x runs to the right, y up, and z to the front."""

    x: Range
    y: Range
    z: Range


@dataclass(frozen=True)
class Part:
    name: str
    boxes: Sequence[Box]


@dataclass(frozen=True)
class Mention:
    """What a description may say of the parts of one type."""

    nouns: Sequence[str]
    """Synonyms, in the singular. One may have two words."""
    count: int
    adjectives: Sequence[str] = ()


class Thing(NamedTuple):
    kind: Mention
    parts: Node
    groups: Sequence[Sequence[Mention]]
    """From the top down. In a group, the later mentions belong to the first."""


def join(*nodes: Node) -> Node:
    """Branching to the right, with whatever is None left out."""
    present = [node for node in nodes if node is not None]
    return (present[0], join(*present[1:])) if len(present) > 1 else next(iter(present), None)


def in_pairs(nodes: Sequence[Node]) -> Node:
    """Like parts are paired, as the front legs and the back legs are, and then so are the pairs."""
    return in_pairs([join(*nodes[at : at + 2]) for at in range(0, len(nodes), 2)]) if len(nodes) > 2 else join(*nodes)


def leaves(node: Node) -> list[Any]:
    return [*leaves(node[0]), *leaves(node[1])] if type(node) is tuple else [] if node is None else [node]


def pruned(node: Node, keep: Callable[[Any], bool]) -> Node:
    if type(node) is tuple:
        return join(*(pruned(child, keep) for child in node))
    return node if keep(node) else None


def reordered(chance: Random, node: Node) -> Node:
    """Either of two unlike components may come first, so a part's place in the sequence says little."""
    if type(node) is not tuple:
        return node
    left, right = (reordered(chance, child) for child in node)
    alike = {part.name for part in leaves(left)} == {part.name for part in leaves(right)}
    return (right, left) if not alike and chance.random() < 0.5 else (left, right)


def spans(node: Node, first: int = 0) -> list[list[int]]:
    """Inclusive, and the root last."""
    if type(node) is not tuple:
        return []
    left, right = node
    return [*spans(left, first), *spans(right, first + len(leaves(left))), [first, first + len(leaves(node)) - 1]]
