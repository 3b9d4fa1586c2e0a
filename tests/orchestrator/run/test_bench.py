"""`treesweep bench`. Nothing here asserts how long anything takes."""

import json
import subprocess
import sys
from itertools import repeat

import pytest
import torch

from orchestrator.run.bench import timing
from orchestrator.run.bench.rows import ROWS
from tests.support import ROOT

BARE = """
import sys
sys.modules.update(ray=None, mlflow=None, transformers=None)
from orchestrator.run.bench.rows import ROWS
from orchestrator.cli import main
ROWS.update({name: row._replace(steps=1) for name, row in ROWS.items()})
import orchestrator.run.bench.timing
orchestrator.run.bench.timing.UNIT_SIDE = 256
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.slow
def test_every_row_is_timed_without_ray_mlflow_or_transformers(data):
    command = [sys.executable, "-c", BARE, "bench", "--data", data, "--turns", "1", "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    keys = ["vgnsl_original_u", "vgnsl_1d_u", "inside_u", "low_rank_inside_u", "cpcfg_u", "vlgrammar_u"]
    assert [key for key in found if key.endswith("_u")] == keys == list(found["targets"])
    assert str(data) in found["data"] and not found["generated"]


def test_the_table_has_the_chosen_rows_and_says_that_captions_are_generated(cli, monkeypatch):
    monkeypatch.setattr("orchestrator.commands.bench.prepare_process", lambda **_: None)
    monkeypatch.setattr("orchestrator.commands.bench.measure", lambda *_, **__: timing.Timing(0.05, 0.2))
    printed = cli("bench", "--only", "inside", "cpcfg").out
    rows = {cells[0]: cells[-4:] for cells in map(str.split, printed.splitlines()) if cells and cells[0] in ROWS}
    assert rows == {"inside": ["50.0", "0.250", "0.10", "no"], "cpcfg": ["50.0", "0.250", "1.20", "yes"]}
    assert "generated captions, 11.3 words long on average, with a vocabulary of 10,006" in printed


def test_work_and_unit_take_turns_after_a_warm_up(monkeypatch):
    spent = []
    monkeypatch.setattr(timing, "_clock", lambda _: sum(spent))
    work = map(spent.append, [90, 90, 1, 2, 3, 6])
    unit = map(spent.append, repeat(10))
    assert timing.measure(work, unit, steps=2, turns=2, device=torch.device("cpu")) == (3, 10)
    assert spent == [90, 90, 10, 1, 2, 10, 3, 6, 10]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_an_error(cli):
    assert "finds no GPU" in cli("bench", "--device", "cuda", expect=2).err
