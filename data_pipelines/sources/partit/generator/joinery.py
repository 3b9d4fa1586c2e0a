"""Pieces that several kinds of furniture share."""

from random import Random

from data_pipelines.sources.partit.generator.structure import Box, Mention, Node, Part, Range, in_pairs, join


def part(name: str, x: Range, y: Range, z: Range) -> Part:
    return Part(name, [Box(x, y, z)])


def around(middle: float, size: float) -> Range:
    return middle - size / 2, middle + size / 2


def ends(span: Range, size: float) -> list[Range]:
    """Return a range of length `size` at each end of `span`, within it."""
    return [(span[0], span[0] + size), (span[1] - size, span[1])]


def slices(span: Range, count: int, gap: float) -> list[Range]:
    step = (span[1] - span[0] + gap) / count
    return [(span[0] + number * step, span[0] + (number + 1) * step - gap) for number in range(count)]


def measure(chance: Random, **sizes: Range) -> tuple[str, float]:
    """Draw one of the adjectives in `sizes`, and a size from its range."""
    adjective = chance.choice(list(sizes))
    return adjective, chance.uniform(*sizes[adjective])


def legs(chance: Random, x: Range, z: Range, height: float, *, bars: int = 0) -> tuple[Node, list[Mention]]:
    adjective, size = measure(chance, thin=(0.06, 0.08), thick=(0.12, 0.15))
    posts = [part("leg", across, (0, height), along) for along in ends(z, size)[::-1] for across in ends(x, size)]
    level = around(height * chance.uniform(0.25, 0.45), 0.06)
    rails = [part("leg_bar", across, level, (z[0] + size, z[1] - size)) for across in ends(x, 0.06)]
    rails += [part("leg_bar", (x[0] + size, x[1] - size), level, along) for along in ends(z, 0.06)[::-1]]
    mentions = [Mention(["leg"], 4, [adjective]), Mention(["leg bar", "stretcher"], bars)]
    return join(in_pairs(posts), in_pairs(rails[:bars])), mentions


def pedestal(chance: Random, height: float) -> tuple[Node, list[Mention]]:
    column_adjective, size = measure(chance, thin=(0.09, 0.13), thick=(0.2, 0.28))
    foot_adjective, foot = measure(chance, small=(0.45, 0.55), large=(0.7, 0.85))
    column = part("central_support", around(0, size), (0.07, height), around(0, size))
    mentions = [
        Mention(["central support", "column"], 1, [column_adjective]),
        Mention(["pedestal", "base"], 1, [foot_adjective]),
    ]
    return (column, part("pedestal", around(0, foot), (0, 0.07), around(0, foot))), mentions
