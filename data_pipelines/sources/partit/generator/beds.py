"""Beds: one berth on a base, or two between posts."""

from random import Random

from data_pipelines.sources.partit.generator.joinery import around, ends, legs, measure, part
from data_pipelines.sources.partit.generator.structure import Box, Mention, Node, Part, Range, Thing, in_pairs, join


def _berth(x: Range, z: Range, floor: float, *, mattress: float, headboard: float, panels: bool) -> Node:
    board = part("headboard", x, (floor, floor + headboard), (z[0] - 0.07, z[0])) if headboard else None
    inner = (x[0] + 0.04, x[1] - 0.04), (floor + 0.08, floor + 0.08 + mattress), (z[0], z[1] - 0.04)
    sides = [
        part("bed_side_surface_panel", side, (floor, floor + 0.26), z)
        for side in ends((x[0] - 0.06, x[1] + 0.06), 0.06)
    ]
    frame = join(part("bed_frame_horizontal_surface", x, (floor, floor + 0.08), z), join(*sides) if panels else None)
    return join(board, part("bed_sleep_area", *inner)), frame


def _ladder(x: float, height: float) -> Part:
    across = (x, x + 0.05)
    rails = [Box(across, (0, height), rail) for rail in ends((0.1, 0.5), 0.05)]
    return Part("ladder", rails + [Box(across, around(height * rung / 5, 0.05), (0.1, 0.5)) for rung in range(1, 5)])


def bed(chance: Random) -> Thing:
    width_adjective, width = measure(chance, single=(0.65, 0.8), double=(1.1, 1.3))
    mattress_adjective, mattress = measure(chance, thin=(0.08, 0.11), thick=(0.2, 0.26))
    headboard_adjective, headboard = measure(chance, short=(0.42, 0.5), tall=(0.7, 0.85))
    berths = chance.choice([1, 1, 2])
    panels = chance.random() < 0.5
    headboard = 0 if chance.random() < (0.6 if berths == 2 else 0.2) else headboard
    x = around(0, width)
    z = around(0, chance.uniform(1.3, 1.55))
    floor = chance.uniform(0.22, 0.34)
    units = [
        _berth(x, z, floor + 0.85 * n, mattress=mattress, headboard=headboard, panels=panels) for n in range(berths)
    ]
    base: Node
    if berths == 2:
        corners = [
            (a, b) for b in ends((z[0] - 0.08, z[1] + 0.08), 0.08)[::-1] for a in ends((x[0] - 0.08, x[1] + 0.08), 0.08)
        ]
        posts = in_pairs([part("bed_post", across, (0, floor + 1.25), along) for across, along in corners])
        base = (posts, _ladder(x[1] + 0.08, floor + 1.05))
        base_mentions = [Mention(["post"], 4), Mention(["ladder"], 1)]
    elif chance.random() < 0.5:
        base, base_mentions = legs(chance, x, z, floor)
    else:
        base = part("surface_base", x, (0, floor), z)
        base_mentions = [Mention(["base", "platform"], 1, ["solid"])]
    groups = [
        [Mention(["headboard"], berths if headboard else 0, [headboard_adjective])],
        [Mention(["mattress", "sleep area"], berths, [mattress_adjective])],
        [Mention(["frame"], berths), Mention(["side panel"], 2 * berths * panels)],
        base_mentions,
    ]
    return Thing(
        Mention(["bed" if berths == 1 else "bunk bed"], 1, [width_adjective]), (join(*units[::-1]), base), groups
    )
