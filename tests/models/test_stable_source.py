"""An outside model's code is hashed as the same text on every Python."""

import ast
import json
import os
import shutil
import subprocess
import sys

import pytest

from models.stable_source import stable_source
from tests.support import ROOT

# As Python 3.11's `ast.unparse` writes them.
LINES = r"""
f"{row['loss']:.2f}"
f'{name!r:>{width}}\n\t\\ é {{}}'
f"{', '.join((f'{x}' for x in xs))}"
f'{(a if b else c)} { {1: 2}} {(lambda: 0)} {(a, b)}'
f"it's {x}"
f'''it's "{x}"'''
f''
""".strip().splitlines()
SCRIPT = """
import ast, json, runpy, sys
stable_source = runpy.run_path("models/stable_source.py")["stable_source"]
print(json.dumps([stable_source(ast.parse(line)) for line in sys.argv[1:]]))
"""


@pytest.mark.parametrize("line", LINES)
def test_the_text_is_that_of_the_stored_hashes(line):
    assert stable_source(ast.parse(line)) == line
    if sys.version_info < (3, 12):
        assert ast.unparse(ast.parse(line)) == line


@pytest.mark.parametrize("version", ["3.12", "3.13"])
def test_a_later_python_writes_the_same(version):
    python = shutil.which(f"python{version}")
    options = {"cwd": ROOT, "env": os.environ | {"PYENV_VERSION": version}, "capture_output": True}
    if not python or subprocess.run([python, "-V"], **options).returncode:
        pytest.skip(f"needs python{version}")
    assert json.loads(subprocess.run([python, "-c", SCRIPT, *LINES], check=True, **options).stdout) == LINES
