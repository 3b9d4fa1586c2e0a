"""Figure 4 of Hong et al. (2021): gold and predicted part trees, with the part images and the sentence's trees."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from orchestrator.reports.plots.plot import Plot, draw_tree, new_figure
from orchestrator.results.analysis.part_examples import Example

_PART = np.array([0.1, 0.4, 0.85])
_LEVEL = 0.3


def _draw_parts(axes: Axes, example: Example) -> None:
    """Draw each part in blue, over a faint picture of the whole."""
    whole = 1 - 0.25 * (1 - np.min(example.images, axis=0) / 255)
    for place, (image, name) in enumerate(zip(example.images, example.names, strict=True)):
        shade = image[..., None] / 255
        picture = np.where(shade < 0.97, _PART + (1 - _PART) * shade * 0.7, whole[..., None])
        axes.imshow(picture, extent=(place - 0.48, place + 0.48, -0.96, 0))
        label = textwrap.fill(name.replace("_", " "), 11, max_lines=3)
        axes.text(place, -1, label, ha="center", va="top", fontsize=5.5, parse_math=False)


def part_tree_plot(examples: Sequence[Example], name: str, title: str) -> Plot:
    key = "Dotted red: a group of parts that the gold tree lacks"
    figure = new_figure(f"{title}\n{key}", 14, 2.9 * len(examples) + 0.6)
    width = max(12, *(len(example.images) for example in examples))
    for example, pair in zip(examples, figure.subplots(len(examples), 2, squeeze=False), strict=True):
        parts = len(example.images)
        heights = [0.0]
        for axes, kind, side in zip(pair, ("gold", "predicted"), (example.gold, example.predicted), strict=True):
            _draw_parts(axes, example)
            heights.append(draw_tree(axes, side.part_spans or [], example.gold.part_spans, parts, level=_LEVEL))
            absent = " (none)" if side.part_spans is None else ""
            axes.set_title(f"{example.title}: {kind}{absent}", fontsize=10, parse_math=False)
            sentence = textwrap.fill(side.sentence.replace("( ", "(").replace(" )", ")"), 95)
            axes.set_xlabel(sentence, fontsize=7.5, family="monospace", parse_math=False)
        for axes in pair:
            axes.set(xlim=((parts - 1 - width) / 2, (parts - 1 + width) / 2), ylim=(-1.65, max(heights) + 0.1))
            axes.set(xticks=[], yticks=[], frame_on=False)
    caption = "Each part is shown in blue on the whole object. Under each part tree is the sentence's."
    return Plot(name, f"Gold and predicted trees: {title}", caption, figure)
