"""Programs written against commit 60954af keep working. This is the one test module that uses its names."""

import ast
import csv
import json
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from orchestrator._released.names import MOVED
from tests.stores.recording import result_files
from tests.support import ROOT, shared


def run_python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
def test_every_released_name_imports_and_takes_its_arguments():
    result = run_python(shared("released/check_names.py"))
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_old_name_is_the_new_object_and_is_imported_only_when_asked_for():
    script = """
import sys
import orchestrator.backends.tune, orchestrator.plan, orchestrator.results.objects.judge
assert not {"numpy", "orchestrator.spec", "orchestrator._released.scoring"} & set(sys.modules)
from orchestrator.plan import *
from orchestrator.store import Store
import orchestrator.spec.plan, orchestrator.store.layout
assert (Trial, Store) == (orchestrator.spec.plan.Trial, orchestrator.store.layout.Store)
assert not {"torch", "ray", "mlflow"} & set(sys.modules)
"""
    assert run_python("-c", script).stderr == ""


def test_a_name_that_never_was_is_still_an_import_error():
    with pytest.raises(ImportError, match="cannot import name 'Trail'"):
        from orchestrator.plan import Trail  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import_module("orchestrator.plans")


def test_setting_an_old_name_sets_it_where_it_is_used(monkeypatch):
    monkeypatch.setattr("orchestrator.schedule.MOST_TOGETHER", 3)
    assert import_module("orchestrator.scheduling.schedule").MOST_TOGETHER == 3
    monkeypatch.undo()
    assert import_module("orchestrator.scheduling.schedule").MOST_TOGETHER == 10


def test_renamed_arguments_keep_their_old_names(tmp_path):
    from orchestrator.presence import Presence, read_notices
    from orchestrator.schedule import Schedule

    from orchestrator.store import Store

    with Presence(store := Store(tmp_path), sweep="one") as presence:
        assert [notice.sweep for _, notice, _ in read_notices(store)] == ["one"]
        assert list(read_notices(store, own=presence.file.name)) == []
        assert Schedule([], store, presence=presence, listener=None).is_over


def test_the_project_itself_uses_no_old_name():
    folders = ("benchmarks", "docs", "orchestrator", "tests", "treesweep")
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py") if str(path) != __file__):
        for node in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)):
            module = node.module.removeprefix("orchestrator.")
            if module != node.module:
                assert not MOVED.get(module), f"{path}: {node.module}"
                assert not any(f"{module}:{alias.name}" in MOVED for alias in node.names), f"{path}: {node.module}"


def text_files(folder):
    files = {name: text for name, text in result_files(folder).items() if name != "inputs.json"}
    return files | {"sweep.json": json.loads(files["sweep.json"])}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format-1", "partit-format-1"])
def test_the_released_steps_one_by_one_write_what_report_does(cli, tmp_path, name):
    from orchestrator.results.alternatives import with_alternatives
    from orchestrator.results.files import write_results
    from orchestrator.results.formats import as_text
    from orchestrator.results.objects.files import write_object_results
    from orchestrator.results.objects.judge import Judge
    from orchestrator.results.objects.outcome import conclude_objects
    from orchestrator.results.objects.tables import make_tables
    from orchestrator.results.outcome import conclude
    from orchestrator.results.panels import caption_scorers, panels_of
    from orchestrator.results.review import Review
    from orchestrator.results.table import make_table
    from orchestrator.snapshot import load_snapshot

    folder = shutil.copytree(ROOT / "tests/stores" / name, tmp_path / "runs") / "sweeps/tiny"
    printed, expected = cli("report", folder).out, text_files(folder)
    workload = load_snapshot(folder)
    source, settings, panels = workload.source, workload.spec.settings, panels_of(workload)
    shutil.rmtree(folder)
    if source.parts:
        judge = Judge(source, settings.scoring)
        outcomes = [conclude_objects(workload, trials, judge) for trials in workload.plan.values()]
    else:
        scorers = caption_scorers(source, settings.scoring)
        outcomes = [conclude(trials, workload.store, settings, scorers) for trials in workload.plan.values()]
    review = Review(workload, [with_alternatives(outcome, panels) for outcome in outcomes], panels)
    extras = {"guests": review.guests, "notes": review.notes}
    if source.parts:
        tables = make_tables(workload, review.outcomes, judge, more=review.tables, **extras)
        write_object_results(workload, review.outcomes, tables, judge, review)
    else:
        tables = [make_table(workload, review.outcomes, scorers, **extras), *review.tables]
        write_results(workload, review.outcomes, tables[0], review=review)
    assert "\n".join(map(as_text, tables)) == printed
    assert text_files(folder) == expected
    line = next(csv.DictReader(expected["results.csv"].splitlines()))
    column, flat_name = ("corpus_f1", "vision_all_corpus_f1") if source.parts else ("f1", "f1")
    assert outcomes[0].summary[flat_name] == pytest.approx(float(line[column]), abs=1e-4)
    assert all(isinstance(cell, str) for table in tables for row in table.rows for cell in row)
