"""Run the steps of a sweep in this process, with no Ray."""

from contextlib import contextmanager
from unittest.mock import patch

from data_pipelines.corpus import SPLITS
from orchestrator.backends.ray.session import Session
from orchestrator.reports.files import write_results
from orchestrator.reports.formats import written
from orchestrator.results.pipeline import compare_rows, select_and_score
from orchestrator.results.tasks.registry import tasks_of
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.training.jobs import JobTrainer
from orchestrator.training.loop import train
from tests.support import decoded


def training_data(sweep):
    splits = {name: sweep.corpus.split(name) for name in SPLITS}
    pixels = {16: decoded(sweep.source, sweep.store.root / "pixels", 16)} if sweep.source.parts else {}
    return sweep.data_of(splits, pixels)


def train_here(*arguments):
    """Train what a sweep lacks, so that its command then needs no Ray. Return the sweep."""
    sweep = load_sweep(load_spec(list(map(str, arguments))))
    data = training_data(sweep)
    for trial in sweep.pending():
        list(train(trial, data, sweep.store.trial(trial.id)))
    return sweep


def _train_without_tune(session, pending, afresh, progress):
    store = session._workload.store
    trainer = JobTrainer(store, session._read([]), threads=1, wants_gpu=False)
    for trial in pending:
        if trial in afresh:
            store.trial(trial.id).state_file.unlink(missing_ok=True)
        for result in trainer.results([trial], "cpu"):
            if "failure" in result:
                progress.failed(trial, result["failure"])
            elif "metrics" in result:
                progress.finished_epoch(trial, result["epoch"], result["metrics"])


@contextmanager
def training_in_process():
    """Make the `sweep` command train in this process. It cannot then decode part images, which takes Ray Data."""
    with patch.object(Session, "train", _train_without_tune), patch("orchestrator.backends.ray.data.dismiss_helpers"):
        yield


def scored(sweep):
    tasks = tasks_of(sweep)
    return compare_rows(sweep, tasks, [select_and_score(sweep, tasks, trials) for trials in sweep.plan.values()])


def reported(sweep):
    """Write the result files. Return the tables, with text in their cells, and the folder."""
    tables, folder = write_results(scored(sweep))
    return list(map(written, tables)), folder
