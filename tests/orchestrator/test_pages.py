"""MLflow's interface and the report, in a real browser."""

import csv
import os
import re
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import TREESWEEP

ON_LOOPBACK_ONLY = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=ON_LOOPBACK_ONLY)
        expect.set_options(timeout=90_000)
        yield browser.new_page(viewport={"width": 1900, "height": 1000})
        browser.close()


def test_the_printed_links_compare_configurations_by_f1_and_self_f1(swept, page):
    rows = list(csv.DictReader((swept.results / "results.csv").read_text().splitlines()))
    with subprocess.Popen([TREESWEEP, "ui"], cwd=swept.folder, stdout=subprocess.PIPE, text=True) as ui:
        try:
            links = dict(ui.stdout.readline().strip().split(": ") for _ in range(3))
            server = psutil.Process(ui.pid).children(recursive=True)
            sockets = [each for process in server for each in process.net_connections() if each.status == "LISTEN"]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}

            page.goto(links["table5, table"])
            for row in rows:
                expect(page.get_by_role("link", name=row["config"], exact=True)).to_be_visible()
                for figure in (row["f1"], row["self_f1"]):
                    expect(page.get_by_role("gridcell", name=figure.removesuffix(".0"), exact=True)).to_be_visible()

            page.goto("about:blank")
            page.goto(links["table5, charts"])
            expect(page.get_by_text("F1 and self-F1")).to_be_visible()
            for chart in (0, 1):
                expect(page.locator(".js-plotly-plot").nth(chart).locator(".barlayer .point")).to_have_count(len(rows))
        finally:
            ui.terminate()
    assert ui.returncode == 0
    assert not psutil.wait_procs(server, 10)[1]


def test_the_report_is_whole_in_one_file(swept, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((swept.results / "report.html").as_uri())
    expect(page.get_by_role("row")).to_have_count(5)
    expect(page.get_by_role("row", name=re.compile(r"paper.*73\.1.*51\.8 ± 0\.3"))).to_be_visible()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    assert [url for url in requested if not url.startswith("data:")] == [page.url]


def test_gold_and_predicted_part_trees_can_be_looked_at(swept_objects, page):
    """evelinehong/VLGrammar, issue 2."""
    page.goto((swept_objects.results / "report.html").as_uri())
    expect(page.get_by_role("table")).to_have_count(2)
    expect(page.get_by_role("row", name=re.compile(r"paper.*51\.4 63\.4"))).to_be_visible()
    expect(page.get_by_text("GENERATED, not the real set").first).to_be_visible()
    for name in ("v_pcfg", "v_pcfg_lg", "vlgrammar", "vlgrammar_no_scan"):
        picture = page.get_by_alt_text(f"Gold and predicted trees: {name}, seed 1, on generated PartIt")
        assert picture.evaluate("image => image.naturalWidth") > 1000
        assert (swept_objects.results / "figures" / f"{name}.png").exists()
