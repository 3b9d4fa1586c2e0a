"""The manual: its generated pages are current, and its tutorial and recipe work as they are written."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from docs.tools.reference import pages
from orchestrator.spec.load import load_spec
from tests.support import ROOT, TREESWEEP
from tests.sweep_support import train_here


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.slow
def test_the_reference_is_what_the_source_says():
    assert [page.name for page, text in pages().items() if page.read_text() != text] == [], "run `make docs`"


def test_the_recipe_on_its_page_is_the_tested_file():
    assert blocks("docs/change-model.md", "python") == [
        (ROOT / f"docs/example/{name}_pcfg.py").read_text() for name in ("confident", "rewarded")
    ]


@pytest.mark.slow
def test_the_recommended_model_trains_with_a_reward_that_reads_words(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/example")
    (tmp_path / "reward.yaml").write_text(blocks("docs/change-model.md", "yaml")[1])
    (data / "train_caps.txt").write_text("Old Tom sees New York .\n" * 320)
    small = ["seeds=1", "train.steps=3", "model.preterminals=4", "model.classes=4", "model.sentence_grammars=1"]
    sweep = train_here(f"grid={tmp_path}/reward.yaml", f"data={data}", f"out={tmp_path}/runs", "only=rewarded", *small)
    assert sweep.store.trial(sweep.plan["rewarded"][0].id).metrics(1)["reward"] > 0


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
