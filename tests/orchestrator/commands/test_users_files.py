"""No command loses a byte that the user wrote: files of their own, and edits to treesweep's."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from tests.data_pipelines.test_prepare import write_rows
from tests.prepare_support import write_coco
from tests.stores.recording import RECORDED
from tests.sweep_support import train_here

pytestmark = pytest.mark.slow

RESULTS = Path("runs/sweeps/mine")
GRID = """
seeds: 2
epochs: 2
configs:
  - {name: ours, model: vgnsl, dim: 1, embedding_size: 8}
  - {name: flat, model: baseline, shape: left_branching}
"""


class User:
    """Writes files and edits, and later looks for each of them anywhere under the working folder."""

    def __init__(self):
        self.contents = {}

    def write(self, path, content=None):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content or f"mine, number {len(self.contents)}\n".encode())
        self.contents[path.read_bytes()] = path

    def edit(self, *paths):
        for path in paths:
            self.write(path, path.read_bytes() + b" " * len(self.contents) + b"\n")

    def lost(self):
        present = {path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        return [str(path) for content, path in self.contents.items() if content not in present]


def files_under(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


@pytest.fixture
def user(cli, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    return User()


def frozen(name):
    shutil.copytree(RECORDED.with_name(name), "runs")
    return Path("runs/sweeps/tiny")


def test_every_command_that_writes_leaves_every_byte_of_the_users(cli, user, data):
    Path("mine.yaml").write_text(GRID)
    sweep = ["grid=mine.yaml", f"data={data}"]
    trial = train_here(*sweep).trials()[0]
    cli("sweep", *sweep)
    trees = (RESULTS / "trees/ours/seed1.test.txt").read_bytes()
    user.write("mine.txt", trees.replace(b"\n", b"\r\n"))
    backup = shutil.copytree(f"runs/trials/{trial.id}", f"runs/trials/{trial.id}_backup")
    in_the_store = ["data/mine/manifest.json", "gold/mine.txt", "word_vectors/mine.vec", "sweeps/mine/notes.md"]
    for path in ["ours-vs-flat.csv", "spans.csv", "parser/spec.json", *(f"runs/{name}" for name in in_the_store)]:
        user.write(path)
    user.write(f"{backup}/parser-0009.safetensors")
    user.write(f"runs/trials/{trial.id}/parser-0009.safetensors", safetensors.numpy.save({"mine": np.zeros(2)}))
    theirs = {path: content for content, path in user.contents.items()}

    def edit_the_results():
        user.edit(*(path for path in files_under(RESULTS) if ".kept" not in path.name and path not in theirs))

    edit_the_results()
    assert "results.md is not known to be as treesweep wrote it" in cli("report", RESULTS).err
    assert (RESULTS / "results.kept.md").read_bytes() in user.contents
    assert "kept" not in cli("report", RESULTS).err
    edit_the_results()
    cli("sweep", *sweep, "seeds=1")
    cli("sweep", *sweep)
    assert "is one of the files" in cli("compare", RESULTS, "mine.txt", "ours", "--csv", "./mine.txt", expect=2).err
    assert "ours-vs-flat-2.csv" in cli("compare", RESULTS, "ours", "flat", "--examples").err
    cli("export", RESULTS, "ours", "parser", expect=2)
    cli("export", RESULTS, "ours", "new-parser")
    cli("sync")
    assert "Removed" in cli("prune", "--yes", "--states").out
    user.edit(RESULTS / "results.tex")
    cli("verify", "--repair")
    assert [path for path, content in theirs.items() if path.read_bytes() != content] == []
    assert "spans.kept.csv" in cli("compare", RESULTS, "ours", "flat", "--csv", "spans.csv").err
    assert "kept" not in cli("compare", RESULTS, "flat", "ours", "--csv", "spans.csv").err
    assert user.lost() == []


@pytest.mark.usefixtures("without_ray")
@pytest.mark.parametrize("kind", ["text", "treebank", "captions", "coco", "partit"])
def test_prepare_leaves_every_byte_of_the_users(cli, user, request, kind):
    if kind in ("text", "treebank"):
        arguments = ["out", "--tokeniser=whitespace"]
        for split in ("train", "dev", "test"):
            user.write(
                split, (f"(S (NP (X old) (Y {split})) (Z go))" if kind == "treebank" else f"old {split}").encode()
            )
            arguments.append(f"--{split}={split}")
    elif kind == "captions":
        arguments = [write_rows(Path("source.jsonl")), "out", "--no-gold"]
    elif kind == "coco":
        arguments = [
            write_coco(Path("coco")),
            "out",
            "--no-gold",
            "--image-model",
            request.getfixturevalue("image_model"),
        ]
    else:
        arguments = [request.getfixturevalue("small_partit"), "out"]
    for name in ("manifest.json", "cache/.hidden"):
        user.write(f"out/{name}")
    cli("prepare", kind, *arguments, expect=2)
    Path("out").rename("theirs")

    cli("prepare", kind, *arguments)
    user.edit(*(path for path in Path("out").glob("[!.]*") if path.is_file()))
    user.write("out/notes.txt")
    user.write("out/captions-train-00099.parquet")
    cli("prepare", kind, *arguments, "--replace")
    assert user.lost() == []


def test_a_store_with_no_checksums_keeps_its_edits_and_can_be_pruned(cli, user):
    folder = frozen("format-1")
    user.edit(folder / "results.md", folder / "sweep.json", folder / "trees/first/seed1.test.txt")
    cli("report", folder)
    assert user.lost() == []
    assert [path.name for path in folder.glob("trees/*/*.kept.*")] == ["seed1.test.kept.txt"]
    weights = len(list(Path().glob("runs/trials/*/parser-*")))
    cli("prune", "--yes")
    assert len(list(Path().glob("runs/trials/*/parser-*"))) < weights


def test_an_edit_after_a_killed_command_survives_the_command_that_completes_it(cli, user, monkeypatch):
    folder = frozen("format-1")
    with monkeypatch.context() as killed:
        killed.setattr("orchestrator.store.replacing.finish_replacing", lambda _: None)
        killed.setattr("orchestrator.store.replacing._clear", lambda _: None)
        cli("report", folder)
    user.edit(folder / "results.md")
    assert "results.kept.md" in cli("compare", folder, "first", "second").err
    assert user.lost() == []
