"""A second generated set, built to test one claim: that objects can settle what their sentences leave open.

A sentence names a table's parts, with adjectives between some of the nouns: "shelf wide drawer tall top". Any adjective
may stand between any two nouns, so the text cannot tell which one it describes. The object can: "wide" and "narrow"
describe the next noun, and "tall" and "flat" the one before, as some adjectives precede their noun in French and others
follow it.
"""

from random import Random

from data_pipelines.sources.partit.generator.joinery import around, measure, part
from data_pipelines.sources.partit.generator.structure import Node, Part, Range, join

SIZES = {"table": (1000, 200)}
"""The number of objects, in train and in test."""
# Each kind of part has its own depth and place, so that an image of it alone tells which it is.
_KINDS: dict[str, tuple[str, Range, float]] = {
    "base": ("pedestal", (-0.4, 0.4), 0.0),
    "shelf": ("shelf", (-0.1, 0.1), 0.42),
    "drawer": ("drawer", (-0.25, 0.25), 0.84),
    "top": ("tabletop", (-0.3, 0.3), 1.26),
}
_ADJECTIVE_SHARE = 0.8


def table_and_sentence(rng: Random) -> tuple[Node, Node]:
    """Return the tree of a table's parts, and that of its sentence."""
    parts: dict[str, Part] = {}
    adjectives: dict[str, tuple[str, str]] = {}
    for noun, (name, depth, level) in _KINDS.items():
        width_word, width = measure(rng, narrow=(0.3, 0.45), wide=(1.3, 1.5))
        height_word, height = measure(rng, flat=(0.04, 0.06), tall=(0.28, 0.34))
        parts[noun] = part(name, around(0, width), (level, level + height), depth)
        adjectives[noun] = width_word, height_word
    nouns = rng.sample(list(_KINDS), rng.choice([3, 4]))
    # No adjective stands first or last, where the edge of the sentence would give its side away.
    sides = [
        None,
        *(rng.choice(["before", "next"]) if rng.random() < _ADJECTIVE_SHARE else None for _ in nouns[1:]),
        None,
    ]
    phrases = []
    for noun, left, right in zip(nouns, sides, sides[1:], strict=False):
        width_word, height_word = adjectives[noun]
        phrases.append(join(width_word if left == "next" else None, noun, height_word if right == "before" else None))
    # The phrases are a flat list, since neither the text nor the object could show any grouping of them.
    return ((parts["top"], parts["drawer"]), (parts["shelf"], parts["base"])), tuple(phrases)
