"""Tables: a top with its drawers, on a base."""

from random import Random

from data_pipelines.sources.partit.generator.joinery import around, ends, legs, measure, part, pedestal, slices
from data_pipelines.sources.partit.generator.structure import Mention, Node, Range, Thing, in_pairs, join


def _shelves(x: Range, z: Range, height: float, count: int) -> Node:
    return in_pairs([part("shelf", x, around(height * (count - n) / (count + 1.6), 0.05), z) for n in range(count)])


def _cabinet(rng: Random, x: Range, z: Range, height: float) -> tuple[Node, list[Mention]]:
    doors, shelves = rng.choice([(2, 0), (2, 0), (3, 0), (0, 1), (0, 2)])
    inner = (x[0] + 0.07, x[1] - 0.07)
    sides = join(*(part("side_panel", side, (0, height), z) for side in ends(x, 0.07)))
    frame = (sides, part("bottom_panel", inner, (0, 0.09), (z[0], z[1] + 0.02)))
    fronts = slices(inner, doors, 0.03) if doors else []
    content = in_pairs([part("cabinet_door", front, (0.11, height), ends(z, 0.04)[1]) for front in fronts])
    mentions = [
        Mention(["side panel"], 2),
        Mention(["bottom panel"], 1),
        Mention(["door", "cabinet door"], doors),
        Mention(["shelf"], shelves),
    ]
    return (frame, content or _shelves(inner, z, height, shelves)), mentions


def table(chance: Random) -> Thing:
    width_adjective, width = measure(chance, square=(0.85, 1.0), long=(1.35, 1.6))
    height_adjective, height = measure(chance, low=(0.6, 0.72), tall=(0.95, 1.15))
    top_adjective, thickness = measure(chance, thin=(0.05, 0.07), thick=(0.12, 0.16))
    x = around(0, width)
    z = around(0, chance.uniform(0.7, 0.9))
    count = chance.choice([0, 0, 1, 2, 2, 3, 4])
    under = height - 0.18 if count else height
    drawers = [
        part("drawer", drawer_x, (under, height), (z[0], z[1] + 0.02))
        for drawer_x in (slices(x, count, 0.04) if count else [])
    ]
    style = chance.choice(["legs", "cabinet", "legs", "cabinet", "pedestal"])
    if style == "legs":
        bars, shelves = chance.choice([(0, 0), (2, 0), (4, 0), (2, 1), (0, 1)])
        frame, base_mentions = legs(chance, x, z, under, bars=bars)
        base = join(frame, _shelves((x[0] + 0.04, x[1] - 0.04), (z[0] + 0.04, z[1] - 0.04), under * 1.3, shelves))
        base_mentions.append(Mention(["shelf"], shelves))
    else:
        base, base_mentions = _cabinet(chance, x, z, under) if style == "cabinet" else pedestal(chance, under)
    top = part("tabletop", x, (height, height + thickness), z)
    groups = [
        [Mention(["top", "tabletop"], 1, [width_adjective, top_adjective]), Mention(["drawer"], count)],
        base_mentions,
    ]
    return Thing(Mention(["table", "desk"], 1, [height_adjective]), (join(top, in_pairs(drawers)), base), groups)
