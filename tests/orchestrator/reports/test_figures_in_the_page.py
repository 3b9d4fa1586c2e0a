"""Figures whose words matplotlib has no font for, and figures of crowded objects."""

import base64
from itertools import combinations

import numpy as np
import pytest
from matplotlib.font_manager import fontManager
from playwright.sync_api import expect

from orchestrator.reports.html import render_report
from orchestrator.reports.plots.disputes import dispute_figure
from orchestrator.reports.plots.part_trees import part_tree_plot
from orchestrator.reports.plots.plot import Plot
from orchestrator.results.analysis.disputes import Dispute
from orchestrator.results.analysis.part_examples import Example, Side
from tests.orchestrator.reports.test_pages import open_offline, page  # noqa: F401


def plot_of(sentence):
    dispute = Dispute(0, ([(0, 3), (0, 2)], [(0, 3), (1, 3)]), 90, 10)
    return Plot("words", "Words", "", dispute_figure([dispute], [sentence], ["a", "b"], "title"))


@pytest.fixture
def only_matplotlibs_fonts(monkeypatch):
    monkeypatch.setattr(fontManager, "ttflist", [font for font in fontManager.ttflist if "mpl-data" in font.fname])


@pytest.mark.slow
def test_the_browser_draws_the_words_that_matplotlib_has_no_font_for(page, tmp_path, only_matplotlibs_fonts):  # noqa: F811
    words = ["小猫", "ねこ", "<b>&"]
    plot = plot_of(" ".join(words))
    assert plot.files() == plot_of(" ".join(words)).files()
    assert list(plot.files()) == ["figures/words.svg"]
    (tmp_path / "report.html").write_text(render_report("t", description="", tables=[], plots=[plot]))
    seen = open_offline(page, tmp_path / "report.html")
    picture = page.get_by_alt_text("Words")
    assert picture.evaluate("image => image.naturalWidth") > 1000
    (tmp_path / "shown.svg").write_bytes(base64.b64decode(picture.get_attribute("src").partition(",")[2]))
    page.goto((tmp_path / "shown.svg").as_uri())
    for word in words:
        expect(page.locator("text", has_text=word)).to_have_count(2)
    assert not seen


@pytest.mark.slow
def test_png_and_pdf_use_another_installed_font_for_a_letter_that_the_default_lacks(only_matplotlibs_fonts):
    plot = plot_of("a b \u210a")  # STIX has the script g
    assert list(plot.files()) == ["figures/words.png", "figures/words.pdf", "figures/words.svg"]
    assert b"LastResort" not in plot.files()["figures/words.pdf"]


@pytest.mark.slow
@pytest.mark.parametrize("parts", [3, 24])
def test_no_name_of_a_part_is_printed_over_another_text(parts):
    deepest = Side([(0, end) for end in range(2, parts + 1)], "( a chair ) " * 30)
    images = [np.zeros((2, 2), np.uint8)] * parts
    example = Example("0.chair/test/1", images, ["back_frame_horizontal_bar"] * parts, deepest, deepest)
    figure = part_tree_plot([example, example], "mine", "title").figure
    figure.draw_without_rendering()
    texts = [text for axes in figure.axes for text in (*axes.texts, axes.title, axes.xaxis.label)]
    boxes = [text.get_window_extent() for text in (*texts, *figure.texts)]
    assert len(boxes) > 4 * parts
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
