"""Draw boxes as an orthographic camera sees them, each hiding what lies behind it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from data_pipelines.sources.partit.generator.structure import Part

BACKGROUND = 255
_VIEW_WIDTH = 2.3
# The grey levels of the faces perpendicular to x, y and z.
_SHADES = np.array([30, 150, 85], dtype=np.uint8)


def render(
    parts: Sequence[Part], *, side: int, yaw: float, pitch: float
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return each pixel's grey level, and the index of the part seen there or -1. Angles are nonzero, in radians."""
    toward = np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)])
    right = np.array([math.cos(yaw), 0, -math.sin(yaw)])
    top = max(box.y[1] for part in parts for box in part.boxes)
    steps = ((np.arange(side) + 0.5) / side - 0.5) * _VIEW_WIDTH
    # A ray passes through each of these points, along `toward`.
    points = steps[:, None] * right - steps[:, None, None] * np.cross(toward, right) + [0, top / 2, 0]
    offsets = np.moveaxis(points / toward, 2, 0).astype(np.float32)
    nearest = np.full((side, side), -np.inf, dtype=np.float32)
    grey = np.full((side, side), BACKGROUND, dtype=np.uint8)
    part_index = np.full((side, side), -1)
    for number, part in enumerate(parts):
        for box in part.boxes:
            walls = np.sort(np.array([box.x, box.y, box.z]) / toward[:, None]).astype(np.float32)
            fronts = walls[:, 1, None, None] - offsets
            front = fronts.min(0)
            back = (walls[:, 0, None, None] - offsets).max(0)
            visible = (front > back) & (front > nearest)
            nearest[visible] = front[visible]
            grey[visible] = _SHADES[fronts[:, visible].argmin(0)]
            part_index[visible] = number
    return grey, part_index
