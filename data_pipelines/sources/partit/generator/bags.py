"""Bags: a body with its handles, and shoulder straps."""

from random import Random

from data_pipelines.sources.partit.generator.joinery import around, ends, measure, part
from data_pipelines.sources.partit.generator.structure import Box, Mention, Node, Part, Range, Thing, join


def _loops(name: str, count: int, x: Range, y: Range, z: Range) -> Node:
    depth_ranges = ends(z, 0.06)[::-1] if count == 2 else [around(0, 0.06)] * count
    return join(
        *(
            Part(name, [*(Box(side, y, depth_range) for side in ends(x, 0.06)), Box(x, ends(y, 0.06)[1], depth_range)])
            for depth_range in depth_ranges
        )
    )


def bag(chance: Random) -> Thing:
    width_adjective, width = measure(chance, narrow=(0.6, 0.75), wide=(1.1, 1.35))
    height_adjective, height = measure(chance, low=(0.4, 0.55), tall=(0.8, 1.0))
    depth_adjective, depth = measure(chance, flat=(0.2, 0.28), deep=(0.5, 0.62))
    handle_adjective, handle_height = measure(chance, small=(0.16, 0.22), large=(0.34, 0.42))
    strap_adjective, strap_height = measure(chance, short=(0.55, 0.62), long=(0.8, 0.95))
    handles, straps = chance.choice([(1, 0), (2, 0), (2, 0), (0, 1), (0, 2), (1, 1), (2, 1), (2, 1), (1, 2), (2, 2)])
    x = around(0, width)
    z = around(0, depth)
    body_and_handles = join(
        part("bag_body", x, (0, height), z),
        _loops("handle", handles, around(0, 0.36), (height, height + handle_height), z),
    )
    groups = [
        [Mention(["body"], 1, [width_adjective, depth_adjective])],
        [Mention(["handle"], handles, [handle_adjective])],
        [Mention(["strap", "shoulder strap"], straps, [strap_adjective])],
    ]
    return Thing(
        Mention(["bag"], 1, [height_adjective]),
        join(body_and_handles, _loops("shoulder_strap", straps, x, (height, height + strap_height), z)),
        groups,
    )
