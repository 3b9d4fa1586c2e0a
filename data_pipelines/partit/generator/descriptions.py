"""A sentence about a thing, as a binary tree of words. The parts that it names are in their true numbers."""

from collections.abc import Sequence
from random import Random

from data_pipelines.partit.generator.structure import Mention, Node, Thing, join

# People differ in how much they say. This is the chance that each further part is named.
_DETAIL = (0.2, 0.5, 0.9)
_NUMBERS = {2: "two", 3: "three", 4: "four"}


def _plural(noun: str) -> str:
    return noun[:-1] + "ves" if noun.endswith("f") else noun + ("es" if noun.endswith("s") else "s")


def _noun_phrase(chance: Random, mention: Mention, determiners: Sequence[str] = ("a", "a", "one")) -> Node:
    noun = chance.choice(mention.nouns)
    words = [chance.choice(mention.adjectives)] if mention.adjectives and chance.random() < 0.6 else []
    words += (_plural(noun) if mention.count > 1 else noun).split()
    determiner = _NUMBERS.get(mention.count) or chance.choice(determiners)
    return join("an" if determiner == "a" and words[0][0] in "aeiou" else determiner, *words)


def _listed(phrases: Sequence[Node]) -> Node:
    """Each phrase, with the word before it, joins those that came earlier."""
    listed = phrases[0]
    for number, phrase in enumerate(phrases[1:], start=2):
        listed = listed, ("and" if number == len(phrases) else ",", phrase)
    return listed


def _group(chance: Random, mentions: Sequence[Mention], detail: float) -> Node:
    head, *rest = (_noun_phrase(chance, mention) for mention in mentions)
    details = [phrase for phrase in rest if chance.random() < detail]
    return (head, ("with", _listed(details))) if details else head


def _verb(stem: str, subjects: Sequence[Sequence[Mention]]) -> str:
    return stem + "s" if len(subjects) == 1 and subjects[0][0].count == 1 else stem


def describe(chance: Random, thing: Thing) -> Node:
    groups = [present for group in thing.groups if (present := [mention for mention in group if mention.count])]
    upper, lowest = groups[:-1], groups[-1:]
    detail = chance.choice(_DETAIL)

    def some(own: Sequence[Sequence[Mention]]) -> Node:
        chosen = chance.sample(own, 1 + sum(chance.random() < detail for _ in own[1:]))
        return _listed([_group(chance, group, detail) for group in chosen])

    named, has = _noun_phrase(chance, thing.kind, ("a", "the", "this")), chance.choice(["has", "features"])
    match chance.randrange(11):
        case 0:
            return some(groups), (chance.choice(["form", "make"]), named)
        case 1:
            return (named, ("with", some(upper))), (has, some(lowest))
        case 2:
            return some(lowest), (_verb(chance.choice(["support", "hold"]), lowest), (named, ("with", some(upper))))
        case 3:
            return (some(upper), ("on", some(lowest))), (chance.choice(["form", "make"]), named)
        case 4:
            return (named, (has, some(upper))), ("and", (some(lowest), (_verb("hold", lowest), "it")))
        case 5:
            return named, ("with", some(groups))
        case 6:
            return "this", ("is", (_noun_phrase(chance, thing.kind, ["a"]), ("with", some(groups))))
        case 7:
            return (named, ("with", some(groups))), ("is", "shown")
        case 8:
            return ("on", some(lowest)), ("stands", (named, ("with", some(upper))))
        case 9:
            return ("with", some(upper)), (",", (named, (has, some(lowest))))
    return named, (has, some(groups))
