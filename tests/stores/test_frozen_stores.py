"""The stores of a release open, train nothing, and give the result files and MLflow runs that it gave."""

import json
import shutil

import pytest

from orchestrator.results.snapshot import load_snapshot
from tests.stores.recording import RECORDED, mirrored, reported, result_files


@pytest.fixture(params=sorted(RECORDED.glob("*.json")), ids=lambda path: path.stem)
def frozen(request, tmp_path, monkeypatch):
    """A copy of the store's sweep, and what the release made of it."""
    monkeypatch.setattr("signal.signal", lambda *_: None)
    store = shutil.copytree(RECORDED.with_name(request.param.stem), tmp_path / "runs")
    return store / "sweeps/tiny", json.loads(request.param.read_text())


def test_every_trial_keeps_its_id(frozen):
    folder, _ = frozen
    trials = load_snapshot(folder).progress()
    assert {trial.id for trial in trials} == {path.name for path in folder.parents[1].glob("trials/*")}
    assert all(finished == trial.epochs for trial, finished in trials.items())


def test_the_result_files_are_the_same(frozen):
    folder, recording = frozen
    expected = result_files(folder) | {name: "\n".join(lines) for name, lines in recording["files"].items()}
    for name in expected.keys() - {"inputs.json", "sweep.json"}:
        (folder / name).unlink(missing_ok=True)
    found = reported(folder)
    assert found.keys() == expected.keys()
    for name, text in expected.items():
        assert found[name] == text, name


def test_mlflow_gets_the_same_names_and_figures(frozen):
    folder, recording = frozen
    assert mirrored(folder) == recording["mlflow"]
