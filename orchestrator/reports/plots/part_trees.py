"""Figure 4 of Hong et al. (2021): gold and predicted part trees, with the part images and the sentence's trees."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from orchestrator.reports.plots.plot import Plot, draw_tree, new_figure
from orchestrator.results.analysis.part_examples import Example, Side

_PART = np.array([0.1, 0.4, 0.85])
_LEVEL = 0.3
# A part is a square of this side, which holds a line of its name. The figure grows with the parts and the trees.
_PART_INCHES = 0.58
_LEAST_PARTS = 12
_UNDER_TREE = 1.75
_SENTENCE_LETTERS_A_PART = 8
_LINE_INCHES = 0.14
_TITLE_INCHES = 0.5


def _draw_parts(axes: Axes, example: Example) -> None:
    """Draw each part in blue, over a faint picture of the whole."""
    whole = 1 - 0.25 * (1 - np.min(example.images, axis=0) / 255)
    for place, (image, name) in enumerate(zip(example.images, example.names, strict=True)):
        shade = image[..., None] / 255
        picture = np.where(shade < 0.97, _PART + (1 - _PART) * shade * 0.7, whole[..., None])
        axes.imshow(picture, extent=(place - 0.48, place + 0.48, -0.96, 0))
        label = textwrap.fill(name.replace("_", " "), 11, max_lines=3)
        axes.text(place, -1, label, ha="center", va="top", fontsize=5.5, parse_math=False)


def _draw_side(axes: Axes, example: Example, side: Side, kind: str, width: int) -> float:
    """Draw the gold or the predicted tree, in the room of `width` parts, and return its height."""
    _draw_parts(axes, example)
    absent = " (none)" if side.part_spans is None else ""
    axes.set_title(f"{example.title}: {kind}{absent}", fontsize=10, parse_math=False)
    sentence = textwrap.fill(side.sentence.replace("( ", "(").replace(" )", ")"), _SENTENCE_LETTERS_A_PART * width)
    axes.set_xlabel(sentence, fontsize=7.5, family="monospace", parse_math=False)
    return draw_tree(axes, side.part_spans or [], example.gold.part_spans, len(example.images), level=_LEVEL)


def part_tree_plot(examples: Sequence[Example], name: str, title: str) -> Plot:
    key = "Dotted red: a group of parts that the gold tree lacks"
    width = max(_LEAST_PARTS, *(len(example.images) for example in examples))
    figure = new_figure(f"{title}\n{key}", 2 * width * _PART_INCHES + 0.3, 1)
    subplots = figure.subplots(len(examples), 2, squeeze=False)
    heights = []
    text_inches = _TITLE_INCHES
    for example, pair in zip(examples, subplots, strict=True):
        gold_top = _draw_side(pair[0], example, example.gold, "gold", width)
        predicted_top = _draw_side(pair[1], example, example.predicted, "predicted", width)
        top = max(gold_top, predicted_top) + 0.1
        middle = (len(example.images) - 1) / 2
        for axes in pair:
            axes.set(xlim=(middle - width / 2, middle + width / 2), ylim=(-_UNDER_TREE, top))
            axes.set(xticks=[], yticks=[], frame_on=False)
        heights.append(top + _UNDER_TREE)
        text_inches += _TITLE_INCHES + _LINE_INCHES * max(len(axes.get_xlabel().splitlines()) for axes in pair)
    subplots[0, 0].get_gridspec().set_height_ratios(heights)
    figure.set_figheight(sum(heights) * _PART_INCHES + text_inches)
    caption = "Each part is shown in blue on the whole object. Under each part tree is the sentence's."
    return Plot(name, f"Gold and predicted trees: {title}", caption, figure)
