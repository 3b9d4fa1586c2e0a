"""Sentences that two configurations parse differently, each of them steadily."""

import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from numpy.typing import NDArray

from data_pipelines.errors import shorten
from orchestrator.reports.plots.plot import Plot, draw_tree, new_figure, wrapped
from orchestrator.results.analysis.disputes import Dispute, disputes
from orchestrator.results.analysis.study import Study

_SENTENCES = 4
_POINTS = 8.5
_MOST_LETTERS = 24


def _pair(study: Study) -> list[str]:
    """Choose the analysis's last variant and its reference, or else the two trained rows whose seeds agree most."""
    steady = {
        name: result.row().summary["dev_self_f1"]
        for name, result in study.results.items()
        if result.configuration.train and "dev_self_f1" in result.row().summary
    }
    for row in reversed(study.sweep.spec.settings.analysis.rows):
        if row.variants[0] in steady and row.reference in steady:
            return [row.variants[0], row.reference]
    return sorted(steady, key=steady.__getitem__)[-2:]


def _edges(words: Sequence[str]) -> NDArray[np.float64]:
    """Return where each word's room begins and ends, in inches, if the words stand in a line."""
    font = FontProperties(size=_POINTS)
    outline = TextToPath()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        widths = [outline.get_text_width_height_descent(word, font, ismath=False)[0] for word in words]
    return np.cumsum([0, *(np.array(widths) + _POINTS) / 72])


def dispute_figure(found: Sequence[Dispute], sentences: Sequence[str], names: Sequence[str], title: str) -> Figure:
    words = [[shorten(word, _MOST_LETTERS) for word in sentences[dispute.row].split()] for dispute in found]
    edges = list(map(_edges, words))
    figure = new_figure(title, max(14, 2 * max(line[-1] for line in edges) + 1.5), 1.7 * len(found) + 0.8)
    subplots = figure.subplots(len(found), 2, squeeze=False)
    for dispute, pair, line, ends in zip(found, subplots, words, edges, strict=True):
        middles = ((ends[:-1] + ends[1:]) / 2).tolist()
        for axes, tree, rival in zip(pair, dispute.trees, dispute.trees[::-1], strict=True):
            draw_tree(axes, tree, rival, middles, level=1)
            axes.set_xticks(middles, line, fontsize=_POINTS, parse_math=False)
            axes.set(xlim=(0, ends[-1]), yticks=[], frame_on=False)
            axes.tick_params(length=0)
        pair[0].set_ylabel(f"F1 within {dispute.within:.0f}\nbetween {dispute.between:.0f}", fontsize=8)
    for axes, name in zip(subplots[0], names, strict=True):
        axes.set_title(wrapped(name, 75), fontsize=10)
    return figure


def dispute_plots(study: Study, title: str) -> list[Plot]:
    names = _pair(study)
    if len(names) < 2:
        return []
    one, other = ([study.trees(seed, "dev") for seed in study.seeds(name)] for name in names)
    found = disputes(one, other, _SENTENCES)
    if not found:
        return []
    figure = dispute_figure(found, study.corpus.captions["dev"], names, title)
    caption = (
        "On these dev sentences each model's seeds agree, but the two models do not. A dotted red span is one that the "
        "other model lacks. "
        "F1 here drops the whole-sentence span."
    )
    return [Plot("disputes", "Where two models disagree", caption, figure)]
