"""The Python API. One test starts Ray; the others read a released store."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module

import psutil
import pytest
import torch

import treesweep
from data_pipelines.formats.bracketed import parse_tree
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import read_record, write_record
from tests.support import ROOT, running

pytestmark = pytest.mark.slow

STORE = ROOT / "tests/stores/format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORE, tmp_path / "runs") / "sweeps/tiny"


def python(script, *arguments, **options):
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, **options)


NOTEBOOK = """
import io, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
import mlflow, ray, treesweep

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return os.getcwd(), dict(os.environ), list(sys.path), handlers

cells, names, before = sys.argv[1:], {}, state()
with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
    exec(cells[0], names)
    settings = {"train": {"learning_rate": 1e-3}, "selection.window": None}
    again = ThreadPoolExecutor().submit(
        treesweep.sweep, "table5", name="007", only=["1_ws_mean_hi"], seeds=2, epochs=1, settings=settings
    ).result()
    assert state() == before
    assert not ray.is_initialized() and "torch" not in sys.modules
    assert (again.folder.name, again.table.equals(names["results"].table)) == ("007", True)
    for cell in cells[1:]:
        exec(cell, names)
print(out.getvalue(), err.getvalue(), sep="\\0")
"""


@pytest.mark.ray
def test_the_guide_runs_as_in_a_notebook_and_leaves_the_caller_as_it_was(tmp_path):
    cells = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    # Less most of our own settings, so that it shows if the sweep makes them in the caller's process.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TUNE_")}
    result = python(NOTEBOOK, *cells, cwd=tmp_path, env=environment, timeout=600)
    assert result.returncode == 0, result.stderr
    out, err = result.stdout.split("\0")
    best, tree, _, voted, pair, predicted, _ = out.splitlines()
    assert re.fullmatch(r"1_ws_mean_hi [\d.]+ {1: 1, 2: 1}", best)
    assert parse_tree(tree, labelled=False).words == ["Two", "dogs", "chasing", "a", "red", "ball", "."]
    assert (voted.count("("), pair, predicted) == (4, "( two dogs )", repr([tree]))
    assert (err.count("Starting Ray"), "[2/2 trials done" in err, "2 done, 0 to run" in err) == (1, True, True)
    assert "Parsers: 1_ws_mean_hi is models:/m-" in err
    assert "trials done" not in result.stderr
    trial, _ = (tmp_path / "runs/trials").iterdir()
    assert json.loads((trial / "trial.json").read_text())["train"]["learning_rate"] == 1e-3
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]


class OnFirstLine(io.StringIO):
    """Standard error, which acts when the sweep first speaks."""

    def __init__(self, action):
        super().__init__()
        self.action = action
        self.children = []

    def write(self, text):
        if not self.children:
            self.children = [child for child in psutil.Process().children() if "treesweep.child" in child.cmdline()]
            self.action(self.children[0])
        return super().write(text)


def test_an_interrupt_stops_the_sweep_in_good_order(tmp_path, data, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    stderr = OnFirstLine(interrupt)
    monkeypatch.setattr(sys, "stderr", stderr)
    with pytest.raises(KeyboardInterrupt):
        treesweep.sweep("baselines", data=data, out=tmp_path / "runs")
    assert "the same command resumes" in stderr.getvalue()
    assert running(stderr.children) == []


def test_a_killed_sweep_is_not_taken_for_the_earlier_one_of_its_name(folder, data, monkeypatch):
    monkeypatch.setattr(sys, "stderr", OnFirstLine(psutil.Process.kill))
    with pytest.raises(RuntimeError, match="ended by signal 9"):
        treesweep.sweep("baselines", data=data, out=folder.parents[1], name=folder.name)


def test_the_sweep_stops_when_its_caller_is_gone(tmp_path, data):
    command = [sys.executable, "-m", "treesweep.child", "grid=baselines", f"data={data}"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stderr.readline()
        child.stdin.close()
        assert child.wait(60) == 130


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"train.lerning_rate": 1}}, "Did you mean 'train.learning_rate'"),
        ({"seeds": 2, "settings": {"seeds": 3}}, "'seeds' is given twice"),
        ({"settings": {"--dry-run": True}}, "unknown key '--dry-run'"),
        ({"data": "nowhere"}, "^data=nowhere: no such folder$"),
    ],
)
def test_faults_of_a_sweep(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(treesweep.InputError, match=message):
        treesweep.sweep("table5", **options)


def test_importing_and_loading_are_light():
    script = "import sys, treesweep; treesweep.load(sys.argv[1]); print({'torch', 'ray', 'mlflow'} & set(sys.modules))"
    assert python(script, STORE / "sweeps/tiny").stdout == "set()\n"


def test_a_users_models_package_is_named_on_import(tmp_path):
    (tmp_path / "models.py").touch()
    assert f"{tmp_path / 'models.py'} hides treesweep's own" in python("import treesweep", cwd=tmp_path).stderr


def test_results_outlast_their_files_and_the_working_directory(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    results = treesweep.load(".")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    assert results.table.set_index("config")["f1"].to_dict()["first"] == 40.625
    assert results.table["adjp"].isna().all()
    assert (results.selection["second"], results.failed) == ({1: 1, 2: 1}, {})
    assert results.notes[0].startswith("Data: generated-captions")
    assert "| 1_ws_mean_hi |" in results._repr_markdown_()
    assert repr(results) == f"<Results: {folder}, 8 trials finished>"
    assert str(results.parser("first").parse(["a cat"])[0]) == "( a cat )"


def test_names_stay_text(folder):
    rows = ["config,f1,selected_epochs,data,flags", "007,1.5,1,'-x,", "null,,2,nan,", "1e3,2,3,NA,"]
    (folder / "results.csv").write_text("\n".join(rows))
    table = treesweep.load(folder).table
    assert table.drop(columns="f1").to_numpy().tolist() == [
        ["007", "1", "-x", ""],
        ["null", "2", "nan", ""],
        ["1e3", "3", "NA", ""],
    ]
    assert table["f1"].sum() == 3.5


def test_failed_trials_are_given_with_their_causes(folder, cli):
    store = Store(folder.parents[1])
    selected = json.loads((folder / "sweep.json").read_text())["selected"]
    told, silent = (store.trial(selected[name]["2"]["trial"]) for name in ("1_ws_mean_hi", "second"))
    for trial in (told, silent):
        (trial.path / "epoch-0002.safetensors").unlink()
    told.write_failure("ValueError: no luck")
    record = read_record(folder)
    for name in ("1_ws_mean_hi", "second"):  # they failed before the results were written
        del record.selected[name][2]
    write_record(folder, record)
    cli("report", folder, expect=1)
    results = treesweep.load(folder)
    assert results.failed == {"1_ws_mean_hi seed 2": "ValueError: no luck", "second seed 2": "it did not finish"}
    assert "1_ws_mean_hi seed 2: ValueError: no luck" in results._repr_markdown_()


@pytest.mark.parametrize(
    ("name", "options", "flags"),
    [("1_ws_mean_hi", {"seed": 2}, ["--seed", 2]), ("first,r*", {"ensemble": True}, ["--ensemble"])],
)
def test_a_parser_gives_the_commands_trees(folder, cli, tmp_path, name, options, flags):
    lines = ["The dog's (red) ball is on a table.", " ", "Zoë", "a cat sleeps"]
    (tmp_path / "text").write_text("\n".join(lines))
    stream = torch.get_rng_state()
    trees = treesweep.load_parser(folder, name, **options).parse(iter(lines))
    assert torch.equal(torch.get_rng_state(), stream)
    assert list(map(str, trees)) == cli("parse", folder, name, "text", *flags).out.splitlines()
    assert trees[0].words[1:6] == ("dog", "'s", "(", "red", ")")
    assert trees[1:3] == [treesweep.Tree((), ()), treesweep.Tree(("Zoë",), ())]
    assert (0, 3) in trees[3].spans


def test_an_ensemble_takes_a_list_and_results_print_as_their_tables(folder):
    results = treesweep.load(folder)
    assert "4 checkpoints" in repr(results.parser(["first", "second"], ensemble=True))
    assert "| config |" in str(results)


def test_faults_of_loading_and_parsing(folder):
    parser = treesweep.load_parser(folder, "random", ensemble=True)
    assert parser.parse([]) == []
    assert parser.parse(["a cat."], tokenized=True)[0].words == ("a", "cat.")
    (folder / "results.csv").write_text("")
    for call, message in [
        (lambda: parser.parse("a cat"), "expected a list of sentences"),
        (lambda: parser.parse(["a cat", None]), "sentence 2: expected a string"),
        (lambda: parser.parse(["a " * 300]), "sentence 1: 300 words"),
        (lambda: treesweep.load_parser(folder, "frist"), "Did you mean 'first'"),
        (lambda: treesweep.load(folder.parent), "not the folder of a finished sweep"),
        (lambda: treesweep.load(folder), "results.csv: damaged"),
    ]:
        with pytest.raises(treesweep.InputError, match=message):
            call()


def test_every_name_of_the_supported_api_imports():
    lines = re.findall(
        r"^\| `([a-z_.]+)` \| (.*)", (ROOT / "docs/python.md").read_text().split("## The supported")[1], re.M
    )
    listed = {module: re.findall(r"`(\w+)`", names) for module, names in lines}
    assert sorted(listed["treesweep"]) == sorted(import_module("treesweep").__all__)
    assert [name for module in listed for name in listed[module] if not hasattr(import_module(module), name)] == []
