import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import settings

import orchestrator.backends  # noqa: F401  (its settings must precede any import of Ray or MLflow)
from data_pipelines.sources.partit.generator.write import generate_partit
from data_pipelines.sources.partit.reader import read_partit
from models.config import Inputs
from orchestrator.cli import main
from tests.environment import confine
from tests.prepare_support import write_image_model, write_parser
from tests.support import PARTIT_SIZES, TINY, decoded, set_line, treesweep, write_data, write_text_model

confine()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture(scope="session")
def small_partit(tmp_path_factory):
    """Use `partit` for a copy to change."""
    folder = tmp_path_factory.mktemp("partit") / "set"
    generate_partit(folder, sizes=PARTIT_SIZES, side=32)
    return folder


@pytest.fixture
def partit(small_partit, tmp_path):
    return shutil.copytree(small_partit, tmp_path / "partit")


@pytest.fixture(scope="session")
def text_model(small_partit, tmp_path_factory):
    return write_text_model(tmp_path_factory.mktemp("bert"), read_partit(small_partit).corpus.vocabulary.words)


@pytest.fixture(scope="session")
def objects_split(small_partit, tmp_path_factory):
    """The small set's training split, with all that any model reads, and the sizes that go with it."""
    source = read_partit(small_partit)
    split = source.corpus.split("train")
    texts = np.random.RandomState(0).randn(len(split.sentences), 12).astype(np.float32)
    split = replace(split, pixels=decoded(source, tmp_path_factory.mktemp("pixels") / "32.bin", 32), texts=texts)
    return split, Inputs(len(source.corpus.vocabulary), 0, None, part_types=6, text_size=12)


@pytest.fixture(scope="session")
def swept_objects(small_partit, text_model, tmp_path_factory):
    """One real sweep of every model on two CPUs, over chairs and bags of which some are faulty."""
    folder = tmp_path_factory.mktemp("swept-objects")
    data = shutil.copytree(small_partit, folder / "data", ignore=shutil.ignore_patterns("1.table", "2.bed"))
    next((data / "0.chair/train/3").glob("*occluded.png")).write_bytes(b"")
    (data / "3.bag/test/1/lan_spans.txt").write_text("[[0, 99]]")
    (data / "3.bag/test/.DS_Store").write_bytes(b"\0")
    treesweep("prepare", "partit", "data", "prepared", cwd=folder)
    sizes = [*TINY, "model.word_size=10", "model.lstm_size=10", "model.latent_size=2", "model.nonterminals=4"]
    arguments = ["data=prepared", "seeds=2", "epochs=2", "cpus=2", f"text_model={text_model}", *sizes]
    result = treesweep("sweep", "grid=vlg_table2", *arguments, cwd=folder)
    return SimpleNamespace(
        folder=folder, results=folder / "runs/sweeps/vlg_table2", arguments=arguments, printed=result
    )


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


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    return write_image_model(tmp_path_factory.mktemp("resnet"))


@pytest.fixture(scope="session")
def benepar_model(tmp_path_factory):
    return write_parser(tmp_path_factory.mktemp("benepar"))


@pytest.fixture
def without_ray(monkeypatch):
    """A preparation's jobs run in this process, the last first, and may be interrupted."""
    state = SimpleNamespace(done=[], stop_after=None)

    def run(_, worker, jobs, done):
        for key, items in reversed(jobs.items()):
            if len(state.done) == state.stop_after:
                raise KeyboardInterrupt
            state.done.append(key)
            yield key, worker.work(json.loads(items))

    monkeypatch.setattr("orchestrator.commands.prepare._OnRay.__call__", run)
    return state
