"""The example of docs/own-model.md, as its reader would use it."""

import csv
import os
import shutil
import subprocess
import sys

import pytest

from tests.outside_support import EXAMPLE, SOURCE
from tests.support import treesweep


def test_the_example_is_short():
    assert len(SOURCE.splitlines()) < 80


@pytest.mark.ray
def test_installed_from_another_folder_it_passes_its_test_and_learns_in_a_sweep(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy")
    site = tmp_path / "site"
    work = tmp_path / "work"
    pip = [sys.executable, "-m", "pip", "--quiet", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", site, copy], check=True)
    (work / "models").mkdir(parents=True)
    (work / "models/__init__.py").write_text("raise RuntimeError('this is not treesweep')")
    shutil.copy(copy / "test_concrete_parser.py", work)
    shutil.rmtree(copy)
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(site)]))
    there = {"cwd": work, "env": os.environ | {"PYTHONPATH": path}}

    test = "from test_concrete_parser import test_the_contract; test_the_contract()"
    treesweep(command=[sys.executable, "-P", "-c", f"import sys; sys.path.append('.'); {test}"], **there)

    sweep = ["sweep", "grid=baselines", "only=right*,concrete", "seeds=2", "epochs=2", "cpus=1"]
    treesweep(*sweep, "model=concrete", **there)
    with (work / "runs/sweeps/baselines/results.csv").open() as file:
        f1 = {row["config"]: float(row["f1"]) for row in csv.DictReader(file)}
    assert f1["concrete"] > f1["right_branching"] + 20
    parsed = treesweep("parse", "runs/sweeps/baselines", "concrete", input="a dog on a sofa", **there)
    assert parsed.stdout == "( ( a dog ) ( on ( a sofa ) ) )\n"
