"""Figure 4 of Hong et al. (2021): gold and predicted part trees, with the part images and the sentence's trees."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from data_pipelines.brackets import Span

_WRONG, _LINE, _PART = "#d1495b", "#30343f", np.array([0.1, 0.4, 0.85])
_LEVEL = 0.3


@dataclass(frozen=True)
class Side:
    part_spans: Sequence[Span] | None
    sentence: str


@dataclass(frozen=True)
class Example:
    title: str
    images: Sequence[NDArray[np.uint8]]
    """Grey, on white."""
    names: Sequence[str]
    gold: Side
    predicted: Side


def _draw_parts(axes: Axes, example: Example) -> None:
    """Each part in blue, over a faint picture of the whole."""
    whole = 1 - 0.25 * (1 - np.min(example.images, axis=0) / 255)
    for place, (image, name) in enumerate(zip(example.images, example.names, strict=True)):
        shade = image[..., None] / 255
        picture = np.where(shade < 0.97, _PART + (1 - _PART) * shade * 0.7, whole[..., None])
        axes.imshow(picture, extent=(place - 0.48, place + 0.48, -0.96, 0))
        label = textwrap.fill(name.replace("_", " "), 11, max_lines=3)
        axes.text(place, -1, label, ha="center", va="top", fontsize=5.5, parse_math=False)


def _draw_tree(axes: Axes, spans: Sequence[Span], gold: Sequence[Span] | None, parts: int) -> float:
    """Returns its height."""
    tops = {place: (float(place), 0.0) for place in range(parts)}
    for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
        children = [tops.pop(place) for place in range(start, end) if place in tops]
        x, y = (children[0][0] + children[-1][0]) / 2, max(height for _, height in children) + _LEVEL
        wrong = gold is not None and (start, end) not in gold
        for across, height in children:
            axes.plot([across, across, x], [height, y, y], color=_WRONG if wrong else _LINE, ls=":" if wrong else "-")
        tops[start] = (x, y)
    return max(height for _, height in tops.values())


def draw_examples(examples: Sequence[Example], title: str) -> Figure:
    figure = Figure(figsize=(14, 3.1 * len(examples) + 0.6), layout="constrained")
    figure.suptitle(f"{title}\nDotted red: a group of parts that the gold tree lacks", parse_math=False)
    width = max(12, *(len(example.images) for example in examples))
    for example, pair in zip(examples, figure.subplots(len(examples), 2, squeeze=False), strict=True):
        parts, heights = len(example.images), [0.0]
        for axes, name, side in zip(pair, ("gold", "predicted"), (example.gold, example.predicted), strict=True):
            _draw_parts(axes, example)
            heights.append(_draw_tree(axes, side.part_spans or [], example.gold.part_spans, parts))
            absent = " (none)" if side.part_spans is None else ""
            axes.set_title(f"{example.title}: {name}{absent}", fontsize=10, parse_math=False)
            axes.set_xlabel(
                textwrap.fill(side.sentence.replace("( ", "(").replace(" )", ")"), 95),
                fontsize=7.5,
                family="monospace",
                parse_math=False,
            )
        for axes in pair:
            axes.set(xlim=((parts - 1 - width) / 2, (parts - 1 + width) / 2), ylim=(-1.65, max(heights) + 0.1))
            axes.set(xticks=[], yticks=[], frame_on=False)
    return figure
