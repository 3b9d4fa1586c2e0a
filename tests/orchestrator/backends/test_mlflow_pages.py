"""`treesweep ui` in a real browser. One server serves every test, and it starts before any sweep has a run."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from orchestrator.backends.mlflow.views import view_link
from tests.cluster.testbed import free_ports, wait_until
from tests.mlflow_support import IS_SERVER, ROWS, SmallSweep
from tests.orchestrator.reports.test_pages import ON_LOOPBACK_ONLY
from tests.support import TREESWEEP, write_data
from tests.sweep_support import train_here

pytestmark = pytest.mark.slow
needs_our_server = pytest.mark.skipif(IS_SERVER, reason="only the server that `treesweep ui` starts does this")


@contextmanager
def running_ui(sweep, folder):
    if IS_SERVER:
        yield SimpleNamespace(url=sweep.uri)
        return
    (port,) = free_ports(1)
    ui = SimpleNamespace(url=f"http://127.0.0.1:{port}", out=folder / "out", err=folder / "err")
    command = [TREESWEEP, "ui", sweep.out, "--port", str(port), *sweep.option]
    with ui.out.open("w") as out, ui.err.open("w") as err, subprocess.Popen(command, stdout=out, stderr=err) as process:
        try:
            wait_until(lambda: process.poll() is not None or "Ctrl-C" in ui.err.read_text(), "treesweep ui")
            assert process.poll() is None, ui.err.read_text()
            yield ui
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    sweep = SmallSweep(write_data(folder / "data", train=32, held_out=12), folder / "runs")
    train_here("grid=table5", f"only={ROWS[0]}", "seeds=1", "epochs=1", f"data={sweep.data}", f"out={sweep.out}")
    with running_ui(sweep, folder) as ui:
        sweep.run()
        sweep.run("selection.by=last")
        yield sweep, ui


@pytest.fixture(scope="module")
def window(served):
    """One page for all the tests, since MLflow's scripts take seconds to load. It logs in if the service asks."""
    sweep, _ = served
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    address = urlsplit(sweep.uri)
    login = {"username": address.username, "password": unquote(address.password)} if IS_SERVER else None
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=ON_LOOPBACK_ONLY)
        expect.set_options(timeout=90_000)
        yield browser.new_page(viewport={"width": 1900, "height": 1000}, http_credentials=login)
        browser.close()


def link_to(sweep, ui, view):
    return view_link(ui.url, sweep.experiment_id, view)


def expect_column(window, metric, values):
    """Expect these values in a column, from top to bottom."""
    for place, value in enumerate(values):
        cell = window.locator(f'[row-index="{place}"] [col-id="metrics.`{metric}`"]')
        expect(cell).to_have_text(f"{float(value):g}")
    expect(window.get_by_text(f"{len(values)} matching runs")).to_be_visible()


def sorted_column(sweep, metric):
    return sorted((row[metric] for row in sweep.table().values()), key=float, reverse=True)


def test_the_runs_and_models_are_those_of_the_table(served, window):
    sweep, ui = served
    window.goto(link_to(sweep, ui, "table"))
    expect_column(window, "f1", sorted_column(sweep, "f1"))
    window.get_by_role("link", name="Models", exact=True).click()
    for name in ROWS:
        # Once as the model's name, and once as that of its run.
        expect(window.get_by_role("link", name=name, exact=True)).to_have_count(2)


@needs_our_server
def test_a_sweep_that_begins_later_gets_its_links_and_the_bare_address_lists_it(served, window):
    sweep, ui = served
    window.goto(ui.url)
    expect(window.get_by_role("rowheader", name=sweep.name)).to_be_visible()
    later = replace(sweep, name=f"{sweep.name}-later")
    later.run(f"only={ROWS[0]}")
    window.get_by_role("row").filter(has_text=later.name).get_by_role("link", name="table").click()
    expect(window.get_by_role("link", name=ROWS[0], exact=True)).to_be_visible()
    wait_until(lambda: f"{later.name}, seeds: {link_to(later, ui, 'seeds')}\n" in ui.out.read_text(), "the links")


def test_a_sweep_without_gold_is_sorted_by_self_f1(served, window, tmp_path):
    sweep, ui = served
    data = write_data(tmp_path / "data", train=32, held_out=12)
    for split in ("dev", "test"):
        (data / f"{split}_trees.txt").unlink()
    sweep = replace(sweep, data=data, name=f"{sweep.name}-without-gold")
    sweep.run()
    window.goto(link_to(sweep, ui, "table"))
    expect(window.get_by_test_id("sort-select-dropdown")).to_contain_text("self_f1")
    expect_column(window, "self_f1", sorted_column(sweep, "self_f1"))


@needs_our_server
def test_a_reload_keeps_the_charts_a_change_to_them_and_a_runs_tab(served, window):
    sweep, ui = served
    window.goto(link_to(sweep, ui, "table"))
    window.locator('label:has(input[value="CHART"])').click()
    section = window.get_by_text("F1 and self-F1")
    bars = window.locator(".js-plotly-plot").first.locator(".barlayer .point")
    expect(bars).to_have_count(2)
    window.locator('[row-index="0"] label:has(.is-visibility-toggle-checkbox)').click()
    expect(bars).to_have_count(1)
    window.reload()
    expect(section).to_be_visible()
    expect(bars).to_have_count(1)

    window.get_by_role("link", name=ROWS[0], exact=True).click()
    window.get_by_role("tab", name="Artifacts").click()
    window.reload()
    expect(window.get_by_role("tab", name="Artifacts")).to_have_attribute("aria-selected", "true")
    # The menu is that of training, and not that of tracing.
    expect(window.get_by_role("link", name="Models", exact=True)).to_be_visible()
    expect(window.get_by_role("link", name="Evaluation runs")).to_have_count(0)


@needs_our_server
def test_renaming_the_store_gives_a_message_in_the_page_and_the_terminal(served, window):
    sweep, ui = served
    window.goto(link_to(sweep, ui, "table"))
    expect(window.get_by_role("link", name=ROWS[0], exact=True)).to_be_visible()
    moved = sweep.out.rename(sweep.out.with_name("renamed"))
    try:
        expect(window.get_by_role("alert")).to_have_text(re.compile(f"The store has moved to {re.escape(str(moved))}"))
        wait_until(lambda: f"warning: The store has moved to {moved}" in ui.err.read_text(), "the warning")
        assert not sweep.out.exists()
    finally:
        moved.rename(sweep.out)
