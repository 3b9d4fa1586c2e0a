"""Record all that `report` and `sync` make of a store. `python -m tests.stores.recording STORE` freezes it."""

import io
import json
import re
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import orchestrator.backends  # noqa: F401  (its settings must precede the import of MLflow)
from orchestrator.cli import main

RECORDED = Path(__file__).with_name("recorded")
# A picture's bytes depend on the fonts and on matplotlib's version.
_PICTURE = re.compile(r"data:image/png;base64,[^\"]*")


def _run(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert main(list(map(str, arguments))) == 0
    return printed.getvalue()


def result_files(folder):
    """The text of each file in a sweep's folder, by its path. Pictures are listed, with no content."""
    return {
        path.relative_to(folder).as_posix(): "" if path.parent.name == "figures" else _PICTURE.sub("", path.read_text())
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def without_later_flags(table):
    """Remove from `results.csv` the flags of untrained and collapsed trees, which the releases judged otherwise."""
    flag = r"(untrained|collapsed): [^;,]*"
    return re.sub(rf"{flag}(; )?", "", re.sub(rf"; {flag}", "", table))


def reported(folder):
    """The files that `treesweep report` writes, and under `printed.txt` what it prints."""
    printed = _run("report", folder)
    files = result_files(folder)
    return files | {"inputs.json": files["inputs.json"].replace(str(folder.parents[1]), "runs"), "printed.txt": printed}


def mirrored(folder):
    """What `treesweep sync` puts in MLflow: each run's metrics, and the names of its parameters and tags."""
    from mlflow import MlflowClient

    _run("sync", folder)
    client = MlflowClient(f"sqlite:///{folder.parents[1]}/mlflow.db")
    experiment = client.get_experiment_by_name(folder.name)
    runs = {}
    for run in client.search_runs([experiment.experiment_id]):
        runs[run.info.run_name] = {
            # A configuration's key is how a later sweep finds its run. A seed's key holds its parent's random id.
            "key": run.data.tags["treesweep.key"] if run.data.tags["level"] == "configuration" else None,
            "metrics": " ".join(f"{name}={value:.6g}" for name, value in sorted(run.data.metrics.items())),
            "parameters": " ".join(sorted(run.data.params)),
            "tags": " ".join(sorted(run.data.tags)),
        }
    views = {name: json.loads(tag)["state"] for name, tag in experiment.tags.items() if "ViewState" in name}
    models = sorted(model.name for model in client.search_logged_models([experiment.experiment_id]))
    return {"runs": runs, "views": views, "models": models}


def freeze(store):
    """Write what the store's own folder lacks, or has in an earlier form."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder,) = shutil.copytree(store, Path(scratch).resolve() / "runs").glob("sweeps/*")
        stored = result_files(folder)
        files = {name: text for name, text in reported(folder).items() if stored.get(name) != text}
        recording = {"files": {name: text.split("\n") for name, text in files.items()}, "mlflow": mirrored(folder)}
    RECORDED.mkdir(exist_ok=True)
    (RECORDED / f"{store.name}.json").write_text(json.dumps(recording, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
