"""The stores of a release open, train nothing, and give the figures and MLflow runs that it gave.

A later version may add keys, columns, lines and metrics, reword the notes, and withdraw a mark of the best.
"""

import csv
import json
import re
import shutil

import pytest

from orchestrator.results.snapshot import load_snapshot
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from tests.outside_support import importing_from
from tests.stores.recording import RECORDED, mirrored, reported, result_files, without_later_flags

REWRITTEN = ("notes", "files", "checksums", "checksum", "text_models")
INPUTS = RECORDED.with_name("teachers-inputs")


@pytest.fixture(params=sorted(RECORDED.glob("*.json")), ids=lambda path: path.stem)
def frozen(request, tmp_path, monkeypatch):
    """A copy of the store's sweep, and what the release made of it."""
    monkeypatch.setattr("signal.signal", lambda *_: None)
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    store = shutil.copytree(RECORDED.with_name(request.param.stem), tmp_path / "runs")
    with importing_from(tmp_path):
        yield store / "sweeps/tiny", json.loads(request.param.read_text())


def test_every_trial_keeps_its_id(frozen):
    folder, _ = frozen
    trials = load_snapshot(folder).progress()
    assert {trial.id for trial in trials} == {path.name for path in folder.parents[1].glob("trials/*")}
    assert all(finished == trial.epochs for trial, finished in trials.items())


def within(new, old):
    """The part of some JSON that the old JSON has keys for."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(new[key], value) for key, value in old.items() if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


def has_in_order(text, old):
    """Whether a file for people to read still has every figure of the old one, in order."""
    old = re.sub(r'<style>.*?</style>|<script type="module">.*?</script>', "", old, flags=re.DOTALL)
    for line in re.findall(r"^.*\(baseline: .*$", old, flags=re.MULTILINE) if "(baseline)" in text else ():
        old = old.replace(line, "")  # a baseline that is also a row has no line of its own
    figures = iter(re.findall(r"\d+\.\d+", text))
    return all(figure in figures for figure in re.findall(r"\d+\.\d+", old))


@pytest.mark.slow
def test_the_result_files_keep_all_that_they_had(frozen):
    folder, recording = frozen
    expected = result_files(folder) | {name: "\n".join(lines) for name, lines in recording["files"].items()}
    for name in expected.keys() - {"inputs.json", "sweep.json"}:
        (folder / name).unlink(missing_ok=True)
    found = reported(folder)
    assert found.keys() >= expected.keys()
    for name, text in expected.items():
        if name in ("inputs.json", "sweep.json"):
            old = {key: value for key, value in json.loads(text).items() if key not in REWRITTEN}
            assert set(json.loads(text).get("files", ())) <= set(json.loads(found[name]).get("files", ()))
            assert within(json.loads(found[name]), old) == old, name
        elif name == "results.csv":
            old, new = (list(csv.reader(without_later_flags(table).splitlines())) for table in (text, found[name]))
            place = old[0].index("may_be_best")
            for old_row, new_row in zip(old, new, strict=True):
                assert new_row.pop(place) != "1" or old_row[place] == "1"
                del old_row[place]
            assert [row[: len(old[0])] for row in new] == old
        elif name in ("results.md", "results.tex", "report.html", "printed.txt"):
            assert has_in_order(found[name], text), name
        else:
            assert found[name] == text, name


@pytest.mark.slow
def test_mlflow_gets_the_same_names_and_figures(frozen):
    folder, recording = frozen
    found = mirrored(folder)
    old = recording["mlflow"]
    assert (found["models"], found["runs"].keys()) == (old["models"], old["runs"].keys())
    for name, state in old["views"].items():
        view = json.loads(found["views"][name])
        old_view = json.loads(state)
        assert set(old_view.pop("selectedColumns")) <= set(view["selectedColumns"])
        assert within(view, old_view) == old_view
    for name, run in old["runs"].items():
        assert found["runs"][name]["key"] == run["key"]
        for part in ("metrics", "parameters", "tags"):
            assert set(run[part].split()) <= set(found["runs"][name][part].split()), (name, part)


@pytest.fixture
def taught(tmp_path, cli):
    """The store with teachers, in a working directory that has all that it was made from."""
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)
    shutil.copytree(RECORDED.with_name("teachers-format-1"), tmp_path / "runs")
    with importing_from(tmp_path):
        yield json.loads((INPUTS / "parses.json").read_text())


@pytest.mark.slow
def test_the_command_of_a_store_trains_only_the_pupil_whose_seeds_shared_a_consensus(taught):
    sweep = load_sweep(load_spec(["grid=grid.yaml", "data=data", "name=tiny"]))
    assert len(sweep.trials()) == 14
    assert {trial.group for trial in sweep.pending()} == {"focused_pcfg"}


@pytest.mark.slow
def test_stored_and_exported_parsers_give_new_text_the_trees_that_they_gave(taught, cli):
    for row, trees in taught.items():
        assert cli("parse", "runs/sweeps/tiny", row, "new.txt").out.splitlines() == trees, row
    for row in ("focused_pcfg", "lc_pcfg"):
        assert cli("parse", f"exported/{row}", "new.txt").out.splitlines() == taught[row], row
