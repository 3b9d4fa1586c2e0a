"""MLflow's interface and the report, in a real browser."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient
from playwright.sync_api import expect, sync_playwright

from orchestrator.backends.mlflow.connection import create_database
from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.server import serve
from orchestrator.reports.html import render_report
from orchestrator.results.tables import Number, Table
from orchestrator.store.layout import Store
from tests.cluster.testbed import wait_until
from tests.support import TREESWEEP

pytestmark = pytest.mark.ray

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


def test_the_printed_links_compare_configurations_in_a_store_that_has_moved(swept, page, tmp_path):
    rows = list(csv.DictReader((swept.results / "results.csv").read_text().splitlines()))
    store = Store(shutil.copytree(swept.out, tmp_path / "moved"))
    for figures in store.mlflow_artifacts.glob("*/artifacts/figures"):  # to tell them from those of the first store
        figures.rename(figures.with_name("moved-figures"))

    def has_the_table():
        for row in rows:
            expect(page.get_by_role("link", name=row["config"], exact=True)).to_be_visible()
            for figure in (row["f1"], row["self_f1"]):
                expect(page.get_by_role("gridcell", name=figure.removesuffix(".0"), exact=True)).to_be_visible()

    def has_the_charts():
        expect(page.get_by_text("F1 and self-F1")).to_be_visible()
        for chart in (0, 1):
            expect(page.locator(".js-plotly-plot").nth(chart).locator(".barlayer .point")).to_have_count(len(rows))

    with subprocess.Popen([TREESWEEP, "ui", store.root], stdout=subprocess.PIPE, text=True) as ui:
        try:
            links = dict(ui.stdout.readline().strip().split(": ") for _ in range(3))
            server = psutil.Process(ui.pid).children(recursive=True)
            sockets = [each for process in server for each in process.net_connections() if each.status == "LISTEN"]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}

            page.goto(links["table5, table"])
            has_the_table()
            page.get_by_role("link", name="original_hi", exact=True).click()
            page.get_by_role("tab", name="Artifacts").click()
            expect(page.get_by_text("moved-figures", exact=True).first).to_be_visible()
            page.evaluate("history.go(-2)")
            has_the_table()

            page.goto(links["table5, charts"])
            has_the_charts()
            page.reload()
            has_the_charts()

            page.goto(links["table5, seeds"])
            page.get_by_role("gridcell", name="original_hi").get_by_role("button").click()
            seed = page.get_by_role("link", name="original_hi seed 2")
            place = seed.evaluate("link => link.closest('.ag-row').getAttribute('row-index')")
            epoch = json.loads((swept.results / "selection.json").read_text())["original_hi"]["2"]
            for column, value in (("params.`seed`", 2), ("metrics.`selected_epoch`", epoch)):
                expect(page.locator(f'[row-index="{place}"] [col-id="{column}"]')).to_have_text(str(value))
        finally:
            ui.terminate()
    assert ui.returncode == 0
    assert not psutil.wait_procs(server, 10)[1]
    client = MlflowClient(database_uri(store))
    for run in client.search_runs(["1"], "tags.level = 'seed'"):
        seconds = sum(point.value for point in client.get_metric_history(run.info.run_id, "epoch_seconds"))
        assert run.info.end_time - run.info.start_time == pytest.approx(1000 * seconds, abs=1)


PAUSING = """
import time
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.model import VGNSL

class Model(VGNSL):
    epochs = 0
    def losses(self, *arguments, **options):
        self.epochs += 1
        time.sleep(600 * (self.epochs > 3))
        return super().losses(*arguments, **options)

class Config(VGNSLConfig):
    def build(self, inputs):
        return Model(self, inputs)
"""


def test_a_running_trials_curve_shows_and_a_stopped_one_is_marked(data, tmp_path, page):
    (tmp_path / "pausing.py").write_text(PAUSING)
    command = [TREESWEEP, "sweep", "model=pausing:Config", "name=live", f"data={data}", "seeds=1", "epochs=9", "cpus=1"]
    store = Store(tmp_path / "runs")
    create_database(store)
    client = MlflowClient(database_uri(store))

    def seed_run():
        assert sweep.poll() is None
        runs = client.search_runs(["1"], "tags.level = 'seed'")
        return runs and len(client.get_metric_history(runs[0].info.run_id, "dev_f1_by_epoch")) == 3 and runs[0].info

    with serve(store, 0) as server, subprocess.Popen(command, cwd=tmp_path) as sweep:
        try:
            run = wait_until(seed_run, "three epochs in MLflow", pause=1)
            page.goto(f"{server.url}/#/experiments/1/runs/{run.run_id}/model-metrics")
            chart = page.get_by_test_id("experiment-view-compare-runs-card").filter(
                has=page.get_by_text("loss", exact=True)
            )
            chart.first.scroll_into_view_if_needed()
            expect(chart.first.locator(".scatterlayer .point")).to_have_count(3)
            page.screenshot(path=tmp_path / "live.png")
            assert client.get_run(run.run_id).info.status == "RUNNING"
        finally:
            sweep.terminate()
    assert client.get_run(run.run_id).info.status == "KILLED"


def open_offline(page, path):
    """Returns the addresses that the page asks for, and its errors."""
    seen = []
    page.context.set_offline(True)
    page.on("request", lambda request: request.url.startswith(("data:", "file:")) or seen.append(request.url))
    page.on("pageerror", seen.append)
    page.goto(path.as_uri())
    return seen


def test_the_report_is_whole_in_one_file_and_its_table_sorts(swept, page, tmp_path):
    seen = open_offline(page, Path(shutil.copy(swept.results / "report.html", tmp_path)))
    table, selection = page.get_by_role("table").all()
    expect(table.get_by_role("row")).to_have_count(6)
    expect(table.locator("tfoot")).to_contain_text("(baseline: ")
    expect(selection.get_by_role("button", name="oracle")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"paper.*73\.1.*51\.8 ± 0\.3"))).to_be_visible()
    widths = page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == len(list(swept.results.glob("figures/*.png"))) >= 3
    assert min(widths) > 500
    page.set_viewport_size({"width": 720, "height": 900})
    widest = page.locator("img").nth(widths.index(max(widths)))
    assert widest.bounding_box()["width"] < 720
    widest.click()
    assert (widest.bounding_box()["width"], page.evaluate("document.body.scrollWidth")) == (max(widths), 720)

    rows = sorted(
        csv.DictReader((swept.results / "results.csv").read_text().splitlines()), key=lambda row: float(row["f1"])
    )
    for expected in (rows[::-1], rows):
        page.get_by_role("button", name=re.compile(r"^F1")).click()
        cells = [row.split("\t") for row in table.locator("tbody tr").all_inner_texts()]
        assert [line[0].split()[0] for line in cells[::2]] == [row["config"] for row in expected]
        assert [line[6].split()[0] for line in cells[1::2]] == [row["paper_f1"] for row in expected]
    assert not seen


def test_a_table_of_four_categories_is_all_in_view(page, tmp_path):
    categories = [f"{category} {metric}" for category in ("all", "chair", "table", "bed", "bag") for metric in "CI"]
    header = ["config", "seeds", *categories, "self-F1", "untrained", "consensus", "vs baseline", "best"]
    row = ["vlgrammar_no_scan (+text) (!)", "4", *[Number(55.5, 10.5)] * 10, *[Number(100.0)] * 4, "*"]
    report = render_report("t", description="", tables=[Table("t", header, [row], [])], plots=[])
    (tmp_path / "report.html").write_text(report)
    page.set_viewport_size({"width": 1440, "height": 900})
    open_offline(page, tmp_path / "report.html")
    expect(page.get_by_role("cell", name="*")).to_be_in_viewport(ratio=1, timeout=1000)


def test_gold_and_predicted_part_trees_can_be_looked_at(swept_objects, page):
    """evelinehong/VLGrammar, issue 2."""
    page.goto((swept_objects.results / "report.html").as_uri())
    expect(page.get_by_role("table")).to_have_count(4)  # F1 and selection, of parts and of sentences
    expect(page.get_by_role("row", name=re.compile(r"paper.*51\.4 63\.4"))).to_be_visible()
    expect(page.get_by_text("GENERATED, not the real set").first).to_be_visible()
    for name in ("v_pcfg", "v_pcfg_lg", "vlgrammar", "vlgrammar_no_scan"):
        picture = page.get_by_alt_text(f"Gold and predicted trees: {name}, seed 1, on generated PartIt")
        assert picture.evaluate("image => image.naturalWidth") > 1000
        assert (swept_objects.results / "figures" / f"{name}.png").exists()
    page.get_by_label("What to browse").select_option("parts")
    page.get_by_role("searchbox").fill("bag_body")
    expect(page.get_by_role("status")).to_have_text("3 of 11")
    expect(page.locator(".parse")).to_have_count(7)
    page.get_by_role("searchbox").fill("3.bag/test/2")
    expect(page.locator("#matches option")).to_have_text([re.compile(r"\d+ · 3\.bag/test/2 · .*bag_body")])
