"""The manual: its generated pages are current, and its tutorial and recipe work as they are written."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from docs.tools.reference import pages
from orchestrator.spec.load import load_spec
from tests.support import ROOT, TREESWEEP


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_the_reference_is_what_the_source_says():
    assert [page.name for page, text in pages().items() if page.read_text() != text] == [], "run `make docs`"


def test_the_recipe_on_its_page_is_the_tested_file():
    assert blocks("docs/change-model.md", "python") == [(ROOT / "docs/example/confident_pcfg.py").read_text()]


@pytest.mark.parametrize("page", ["grids", "change-model", "search"])
def test_a_pages_first_grid_is_valid(page, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/example")
    grid = tmp_path / "mine.yaml"
    grid.write_text(blocks(f"docs/{page}.md", "yaml")[0])
    assert len(load_spec([f"grid={grid}"]).configurations) > 2


@pytest.mark.ray
def test_the_tutorials_commands_run_in_order(tmp_path):
    *commands, ui = blocks("docs/tutorial.md", "sh")
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{Path(TREESWEEP).parent}:{os.environ['PATH']}"}}
    done = [subprocess.run(["sh", "-ec", block], capture_output=True, text=True, **options) for block in commands]
    assert [result.returncode for result in done] == [0] * len(done), [result.stderr for result in done]
    first, more, compared, parsed, exported, listed = done

    def without_figures(table):
        return [re.findall(r"[A-Za-z_]{3,}", line) for line in table.splitlines()]

    (shown,) = map(without_figures, blocks("docs/tutorial.md", "text"))
    assert without_figures(first.stdout)[: len(shown)] == shown
    assert "6 trials: 4 done, 2 to run" in more.stderr
    assert "95% interval" in compared.stdout
    assert re.findall(r"\w+", parsed.stdout) == ["Two", "dogs", "chasing", "a", "red", "ball"]
    assert exported.stdout.count("(") == 5
    assert {"report.html", "results.csv", "results.tex"} <= set(listed.stdout.split())
    with subprocess.Popen(["sh", "-c", f"exec {ui}"], stdout=subprocess.PIPE, text=True, **options) as server:
        link = server.stdout.readline()
        server.terminate()
    assert link.startswith("first, table: http://127.0.0.1:")
