import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import ROOT, treesweep

pytestmark = pytest.mark.ray


def test_the_wheel_runs_a_sweep_outside_the_checkout(tmp_path, data, cli, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # it may name the checkout
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    # Borrow the dependencies. Python does not follow the .pth files of a folder added this way, so not the checkout.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    found = treesweep(command=[python, "-c", "import models; print(models.__file__)"], cwd=tmp_path).stdout
    assert Path(found.strip()).is_relative_to(packages)
    arguments = ["grid=table1", f"data={data}", "only=1_m_max*", "seeds=2", "epochs=1", "cpus=1"]
    treesweep(*arguments, command=[python, "-m", "orchestrator.sweep"], cwd=tmp_path)
    parse = ["parse", "runs/sweeps/table1", "1_m_max_hi_fasttext_noimgnorm"]
    assert (
        treesweep(*parse, command=[python.with_name("treesweep")], cwd=tmp_path, input="A cat").stdout == "( A cat )\n"
    )
    script = "import treesweep; print(treesweep.__file__, len(treesweep.load('runs/sweeps/table1').table))"
    found = treesweep(command=[python, "-c", script], cwd=tmp_path).stdout
    assert found == f"{packages / 'treesweep/__init__.py'} 1\n"
    export = ["export", *parse[1:], "sent", "--ensemble"]
    cli(*export)
    expected = (tmp_path / f"{parse[1]}/consensus/{parse[2]}.test.txt").read_text()
    shutil.rmtree(tmp_path / "runs")
    again = ["parse", "sent", data / "test_caps.txt", "--tokenized"]
    assert treesweep(*again, command=[python.with_name("treesweep")], cwd=tmp_path).stdout == expected
    assert (packages / "treesweep/py.typed").exists()
