"""No text of a figure is printed over another."""

from itertools import combinations
from types import SimpleNamespace

from orchestrator.reports.plots.curves import learning_curves
from orchestrator.reports.plots.disputes import dispute_figure
from orchestrator.results.analysis.disputes import Dispute

LONG = "1_mhi_max_hi_fasttext_noimgnorm_learning_rate_0.000531_margin_0.214_batch_size_128"


def assert_apart(figure, texts):
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) > 3
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)


def test_the_titles_of_a_searchs_curves():
    seed = SimpleNamespace(curves={"loss": {1: 2.0, 2: 1.0}}, epoch=2, trial=SimpleNamespace(category=None, seed=1))
    row = SimpleNamespace(name=LONG, finished=[seed], configuration=SimpleNamespace(train=True))
    (plot,) = learning_curves([row] * 5, f"{LONG} on {LONG}")
    assert_apart(plot.figure, [*plot.figure.texts, *(axes.title for axes in plot.figure.axes)])
    assert plot.figure.axes[0].get_title().replace("\n", "") == LONG


def test_the_long_words_of_a_disputed_sentence():
    sentence = (
        "Two MOTORCYCLISTS photographing skateboarders outside international telecommunications headquarters , a b"
    )
    trees = ([(0, 11), (0, 2)], [(0, 11), (1, 11)])
    figure = dispute_figure([Dispute(0, trees, 90, 10)], [sentence], [LONG, LONG], "title")
    assert_apart(figure, [text for axes in figure.axes for text in (axes.title, *axes.get_xticklabels())])
