"""A figure with its caption, and what the figures share."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from data_pipelines.brackets import Span
from orchestrator.reports.plots.fonts import add_fonts, uncommon_letters

INK = "#30343f"
BLUE = "#2563b8"
RED = "#d1495b"
_COLUMNS = 4
_DPI = 110
_TITLE_LETTERS_AN_INCH = 10
# With no date and no random ids, the same figure gives the same bytes.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SVG_WITH_TEXT: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "treesweep"}


class Picture(NamedTuple):
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of its files' names."""
    title: str
    caption: str
    figure: Figure

    def _saved(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        # The warnings are of letters that the font lacks.
        with warnings.catch_warnings(action="ignore"), rc_context(_SVG_WITH_TEXT):
            # The layout is the slow part. With no engine left, each format then draws the figure only once.
            if engine := self.figure.get_layout_engine():
                self.figure.set_dpi(_DPI)
                engine.execute(self.figure)
                self.figure.set_layout_engine(None)
            self.figure.savefig(buffer, format=kind, dpi=_DPI, metadata=_UNDATED.get(kind))
        return buffer.getvalue()

    @cached_property
    def _formats(self) -> dict[str, bytes]:
        """Save the figure. With uncommon letters it also becomes an SVG file, whose viewer draws the text."""
        letters = uncommon_letters(self.figure)
        kinds = ["png", "pdf"] if not letters or add_fonts(self.figure, letters) else []
        return {kind: self._saved(kind) for kind in kinds + (["svg"] if letters else [])}

    @property
    def picture(self) -> Picture:
        """The form for a web page."""
        if "svg" in self._formats:
            return Picture("image/svg+xml", self._formats["svg"])
        return Picture("image/png", self._formats["png"])

    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.{kind}": content for kind, content in self._formats.items()}


def wrapped(text: str, width: int) -> str:
    """Break a title into lines, at its spaces and after the underscores of a configuration's name."""
    pieces = re.sub(r"(?<=[_,])(?=\S)", "\t", text)
    return textwrap.fill(pieces, width, expand_tabs=False, replace_whitespace=False).replace("\t", "")


def new_figure(title: str, width: float, height: float) -> Figure:
    """Start a figure. `title` should name the data, since a figure may be shown alone."""
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    fitting = int(width * _TITLE_LETTERS_AN_INCH)
    figure.suptitle("\n".join(wrapped(line, fitting) for line in title.splitlines()), parse_math=False)
    return figure


def small_subplots(title: str, count: int, *, share_y: bool) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / _COLUMNS)
    columns = min(count, _COLUMNS)
    figure = new_figure(title, max(6, 3 * columns), 2.1 * rows + 0.9)
    subplots = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flatten())
    for axes in subplots[count:]:
        axes.remove()
    return figure, subplots[:count]


def draw_tree(
    axes: Axes, spans: Sequence[Span], right: Sequence[Span] | None, leaves: int | Sequence[float], *, level: float
) -> float:
    """Draw a tree, marking the spans that `right` lacks, and return its height.

    `leaves` gives each leaf's place across the axes, or their number if they stand at 0, 1, 2 and so on.
    """
    tops = {leaf: (float(x), 0.0) for leaf, x in enumerate(range(leaves) if isinstance(leaves, int) else leaves)}
    for start, end in sorted(spans, key=lambda span: span[1] - span[0]):
        children = [tops.pop(place) for place in range(start, end) if place in tops]
        x = (children[0][0] + children[-1][0]) / 2
        y = max(height for _, height in children) + level
        wrong = right is not None and (start, end) not in right
        for across, height in children:
            axes.plot([across, across, x], [height, y, y], color=RED if wrong else INK, ls=":" if wrong else "-")
        tops[start] = (x, y)
    return max(height for _, height in tops.values())
