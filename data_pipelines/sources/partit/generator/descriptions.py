"""Describe a generated object in a sentence, as a binary tree of words. Its counts of parts are true."""

from collections.abc import Sequence
from random import Random

from data_pipelines.sources.partit.generator.structure import Mention, Node, Thing, join

# People differ in how much they say. Each value is a probability that a further part is named.
_DETAIL = (0.2, 0.5, 0.9)
_NUMBERS = {2: "two", 3: "three", 4: "four"}


def _plural(noun: str) -> str:
    return noun[:-1] + "ves" if noun.endswith("f") else noun + ("es" if noun.endswith("s") else "s")


def _noun_phrase(rng: Random, mention: Mention, determiners: Sequence[str] = ("a", "a", "one")) -> Node:
    noun = rng.choice(mention.nouns)
    words = [rng.choice(mention.adjectives)] if mention.adjectives and rng.random() < 0.6 else []
    words += (_plural(noun) if mention.count > 1 else noun).split()
    determiner = _NUMBERS.get(mention.count) or rng.choice(determiners)
    return join("an" if determiner == "a" and words[0][0] in "aeiou" else determiner, *words)


def _coordinate(phrases: Sequence[Node]) -> Node:
    """Coordinate phrases, left-branching: each, with the comma or "and" before it, joins those that came earlier."""
    listed = phrases[0]
    for number, phrase in enumerate(phrases[1:], start=2):
        listed = listed, ("and" if number == len(phrases) else ",", phrase)
    return listed


def _group(rng: Random, mentions: Sequence[Mention], detail: float) -> Node:
    head, *rest = (_noun_phrase(rng, mention) for mention in mentions)
    details = [phrase for phrase in rest if rng.random() < detail]
    return (head, ("with", _coordinate(details))) if details else head


def _verb(stem: str, subjects: Sequence[Sequence[Mention]]) -> str:
    return stem + "s" if len(subjects) == 1 and subjects[0][0].count == 1 else stem


def describe(chance: Random, thing: Thing) -> Node:
    groups = [present for group in thing.groups if (present := [mention for mention in group if mention.count])]
    upper = groups[:-1]
    lowest = groups[-1:]
    detail = chance.choice(_DETAIL)

    def some_of(candidates: Sequence[Sequence[Mention]]) -> Node:
        chosen = chance.sample(candidates, 1 + sum(chance.random() < detail for _ in candidates[1:]))
        return _coordinate([_group(chance, group, detail) for group in chosen])

    object_phrase = _noun_phrase(chance, thing.kind, ("a", "the", "this"))
    has = chance.choice(["has", "features"])
    match chance.randrange(11):
        case 0:
            return some_of(groups), (chance.choice(["form", "make"]), object_phrase)
        case 1:
            return (object_phrase, ("with", some_of(upper))), (has, some_of(lowest))
        case 2:
            return some_of(lowest), (
                _verb(chance.choice(["support", "hold"]), lowest),
                (object_phrase, ("with", some_of(upper))),
            )
        case 3:
            return (some_of(upper), ("on", some_of(lowest))), (chance.choice(["form", "make"]), object_phrase)
        case 4:
            return (object_phrase, (has, some_of(upper))), ("and", (some_of(lowest), (_verb("hold", lowest), "it")))
        case 5:
            return object_phrase, ("with", some_of(groups))
        case 6:
            return "this", ("is", (_noun_phrase(chance, thing.kind, ["a"]), ("with", some_of(groups))))
        case 7:
            return (object_phrase, ("with", some_of(groups))), ("is", "shown")
        case 8:
            return ("on", some_of(lowest)), ("stands", (object_phrase, ("with", some_of(upper))))
        case 9:
            return ("with", some_of(upper)), (",", (object_phrase, (has, some_of(lowest))))
    return object_phrase, (has, some_of(groups))
