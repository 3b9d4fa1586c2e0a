"""A sentence about a thing, as a binary tree of words. It names every type of part, with its true number."""

from collections.abc import Sequence
from random import Random

from data_pipelines.partit.generator.structure import Mention, Node, Thing, join

_NUMBERS = {2: "two", 3: "three", 4: "four"}


def _plural(noun: str) -> str:
    return noun[:-1] + "ves" if noun.endswith("f") else noun + ("es" if noun.endswith("s") else "s")


def _noun_phrase(chance: Random, mention: Mention, determiner: str | None = None) -> Node:
    noun = chance.choice(mention.nouns)
    words = [adjective for adjective in mention.adjectives if chance.random() < 0.55]
    words += (_plural(noun) if mention.count > 1 else noun).split()
    if mention.count > 1:
        determiner = _NUMBERS[mention.count] if chance.random() < 0.8 else str(mention.count)
    return join(determiner or ("an" if words[0][0] in "aeiou" else "a"), *words)


def _listed(phrases: Sequence[Node]) -> Node:
    if len(phrases) == 1:
        return phrases[0]
    return phrases[0], ("and" if len(phrases) == 2 else ",", _listed(phrases[1:]))


def _group(chance: Random, mentions: Sequence[Mention]) -> Node:
    head, *rest = (_noun_phrase(chance, mention) for mention in mentions)
    return (head, ("with", _listed(rest))) if rest else head


def describe(chance: Random, thing: Thing) -> Node:
    groups = [present for group in thing.groups if (present := [mention for mention in group if mention.count])]
    phrases = [_group(chance, group) for group in groups]
    named = _noun_phrase(chance, thing.kind, chance.choice(["this", "the"]))
    verb = chance.choice(["has", "has", "features", "includes"])
    match chance.randrange(6):
        case 0:
            return "this", ("is", (_noun_phrase(chance, thing.kind), ("with", _listed(phrases))))
        case 1:
            return _listed(phrases), (chance.choice(["form", "make"]), named)
        case 2:
            return (named, ("with", phrases[0])), (verb, _listed(phrases[1:]))
        case 3:
            return (named, (verb, _listed(phrases[:-1]))), (chance.choice(["and", ";"]), ("it", ("has", phrases[-1])))
    return named, (verb, _listed(phrases))
