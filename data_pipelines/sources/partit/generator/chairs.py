"""Chairs: an upper part, and a seating area on a base."""

from random import Random

from data_pipelines.sources.partit.generator.joinery import around, ends, legs, measure, part, pedestal
from data_pipelines.sources.partit.generator.structure import Box, Mention, Node, Part, Range, Thing, in_pairs, join


def _back(rng: Random, x: Range, y: Range, z: Range, adjective: str) -> tuple[Node, list[Mention]]:
    solid, uprights, rails = rng.choice(
        [(1, 0, 0), (1, 0, 0), (1, 2, 1), (1, 2, 2), (0, 2, 2), (0, 2, 3), (0, 3, 1), (0, 4, 1)]
    )
    step = (x[1] - x[0] - 0.08) / max(1, uprights - 1)
    vertical = [part("back_frame_vertical_bar", around(x[0] + 0.04 + n * step, 0.08), y, z) for n in range(uprights)]
    inner = (x[0] + 0.08, x[1] - 0.08) if uprights else x
    levels = [y[1] - 0.05 - n * (y[1] - y[0]) / (rails - 0.7 if solid else rails) for n in range(rails)]
    horizontal = [part("back_frame_horizontal_bar", inner, around(level, 0.1), (z[0], z[1] + 0.01)) for level in levels]
    surface = part("back_surface", inner, y, (z[0], z[1] - 0.01)) if solid else None
    mentions = [
        Mention(["back", "backrest"], 1, [adjective, "solid" if solid else "open"]),
        Mention(["vertical bar", "spindle"], uprights),
        Mention(["horizontal bar", "rail"], rails),
    ]
    return join(surface, join(in_pairs(vertical), in_pairs(horizontal))), mentions


def _arms(rng: Random, x: Range, seat: float, z: Range) -> tuple[Node, list[Mention]]:
    top = seat + rng.uniform(0.24, 0.34)
    style = rng.choice(["none", "none", "bent", "sofa", "bars", "bars"])
    sides = ends((x[0] - 0.07, x[1] + 0.07), 0.07)
    pieces = [
        (Box(side, (top - 0.07, top), z), Box(side, (seat - 0.05, top - 0.07), ends(z, 0.07)[1])) for side in sides
    ]
    match style:
        case "bent":
            return join(*(Part("chair_arm", boxes) for boxes in pieces)), [Mention(["arm", "armrest"], 2, ["bent"])]
        case "sofa":
            blocks = [
                part("arm_sofa_style", side, (seat - 0.1, top), z) for side in ends((x[0] - 0.16, x[1] + 0.16), 0.16)
            ]
            return join(*blocks), [Mention(["arm", "armrest"], 2, ["padded"])]
        case "bars":
            arms = [
                (Part("arm_horizontal_bar", [rest]), Part("arm_near_vertical_bar", [post])) for rest, post in pieces
            ]
            return join(*arms), [Mention(["arm", "armrest"], 2, ["straight"]), Mention(["arm post"], 2)]
    return None, []


def chair(chance: Random) -> Thing:
    width_adjective, width = measure(chance, narrow=(0.6, 0.72), wide=(0.9, 1.1))
    height_adjective, height = measure(chance, low=(0.4, 0.5), high=(0.65, 0.8))
    seat_adjective, thickness = measure(chance, thin=(0.06, 0.08), thick=(0.14, 0.18))
    back_adjective, back_height = measure(chance, short=(0.42, 0.52), tall=(0.7, 0.85))
    x = around(0, width)
    z = around(0, chance.uniform(0.6, 0.8))
    seat = height + thickness
    behind = ends(z, 0.08)[0]
    back, back_mentions = _back(chance, x, (seat, seat + back_height), behind, back_adjective)
    head = (
        part("chair_head", around(0, width / 2), (seat + back_height, seat + back_height + 0.2), behind)
        if chance.random() < 0.3
        else None
    )
    arms, arm_mentions = _arms(chance, x, seat, (z[0] + 0.08, z[1]))
    base, base_mentions = (
        pedestal(chance, height)
        if chance.random() < 0.4
        else legs(chance, x, z, height, bars=chance.choice([0, 2, 2, 4]))
    )
    parts = (join(head, back), (join(part("chair_seat", x, (height, seat), z), arms), base))
    groups = [
        [Mention(["headrest"], int(bool(head)))],
        back_mentions,
        [Mention(["seat"], 1, [width_adjective, seat_adjective])],
        arm_mentions,
        base_mentions,
    ]
    return Thing(Mention(["chair"], 1, [height_adjective]), parts, groups)
