from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

import orchestrator.backends  # noqa: F401  (its settings must precede any import of Ray or MLflow)
from orchestrator.cli import main
from tests.support import set_line, treesweep, write_data

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """One real sweep, run from a folder that has a `models` package of the user's own. Copy it to change it."""
    folder = tmp_path_factory.mktemp("swept")
    (folder / "models").mkdir()
    (folder / "models" / "__init__.py").write_text("raise RuntimeError('this is not treesweep')")
    data = write_data(folder / "data")
    set_line(data / "dev_trees.txt", 3, "(NP (X other) (X words))")
    arguments = ["sweep", "grid=table5", f"data={data}", "only=original_hi,1_mhi_max*", "seeds=3", "epochs=3"]
    result = treesweep(*arguments, cwd=folder)
    return SimpleNamespace(
        folder=folder, out=folder / "runs", results=folder / "runs/sweeps/table5", arguments=arguments, printed=result
    )


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command that starts no Ray, in this process and an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, expect=0):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == expect, printed.err
        return printed

    return run
