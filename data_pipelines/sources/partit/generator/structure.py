"""Trees as nested tuples, and the objects that the generator builds of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

Range = tuple[float, float]
Node = Any
"""A leaf, a plain tuple of nodes, or None for nothing. Only the ambiguous set has tuples of more than two."""


@dataclass(frozen=True)
class Box:
    """An axis-aligned box: x runs to the right, y up, and z to the front."""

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
    """Synonyms for the part, in the singular. A synonym may have two words."""
    count: int
    adjectives: Sequence[str] = ()


class Thing(NamedTuple):
    kind: Mention
    parts: Node
    groups: Sequence[Sequence[Mention]]
    """The mentions, grouped from the top of the object down. A group's later mentions are details of its first."""


def join(*nodes: Node) -> Node:
    """Join nodes into a right-branching tree, leaving out any that is None."""
    present = [node for node in nodes if node is not None]
    return (present[0], join(*present[1:])) if len(present) > 1 else next(iter(present), None)


def in_pairs(nodes: Sequence[Node]) -> Node:
    """Pair neighbouring nodes, such as the front legs and the back legs, and then pair the pairs."""
    return (
        in_pairs([join(*nodes[start : start + 2]) for start in range(0, len(nodes), 2)])
        if len(nodes) > 2
        else join(*nodes)
    )


def leaves(node: Node) -> list[Any]:
    if type(node) is tuple:
        return [leaf for child in node for leaf in leaves(child)]
    return [] if node is None else [node]


def pruned(node: Node, keep: Callable[[Any], bool]) -> Node:
    if type(node) is tuple:
        return join(*(pruned(child, keep) for child in node))
    return node if keep(node) else None


def reordered(chance: Random, node: Node) -> Node:
    """Swap unlike siblings at random, so that a part's position in the sequence says little."""
    if type(node) is not tuple:
        return node
    left, right = (reordered(chance, child) for child in node)
    alike = {part.name for part in leaves(left)} == {part.name for part in leaves(right)}
    return (right, left) if not alike and chance.random() < 0.5 else (left, right)


def spans(node: Node, first: int = 0) -> list[list[int]]:
    """Return the tree's spans as inclusive [left, right] pairs, with the root last."""
    if type(node) is not tuple:
        return []
    found = []
    end = first
    for child in node:
        found += spans(child, end)
        end += len(leaves(child))
    return [*found, [first, end - 1]]
