"""The built manual, opened from its folder in a real browser."""

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect

from tests.orchestrator.reports.test_pages import open_offline, page  # noqa: F401
from tests.support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(folder), strict=False))
    return folder


def test_a_search_leads_to_the_page_that_is_also_named_search(site, page):  # noqa: F811
    seen = open_offline(page, site / "reference/keys.html")
    page.get_by_placeholder("Search docs").fill("rungs: halving")
    page.keyboard.press("Enter")
    page.locator('#mkdocs-search-results a[href^="search-without-gold.html"]').first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Search without gold")
    assert not seen


def test_every_value_on_the_keys_page_is_whole_and_in_view(site, page):  # noqa: F811
    open_offline(page, site / "reference/keys.html")
    values = page.locator("td code")
    assert values.count() > 200
    broken_or_cut = """values => values.filter(value => value.getClientRects().length > 1
        || value.getBoundingClientRect().right > value.closest("div").getBoundingClientRect().right
    ).map(value => value.textContent)"""
    for width in (1600, 1160, 800, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert values.evaluate_all(broken_or_cut) == [], width
