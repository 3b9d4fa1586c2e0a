"""Train the trials of one job on a device, and report each epoch and each failure as a plain result."""

import io
import traceback
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import torch

from data_pipelines.errors import StorageError
from data_pipelines.features.devices import is_gpu_fault, why_unsupported
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.training.loop import CPU, MID_EPOCH, prepare_process, train
from orchestrator.training.packs import train_together
from orchestrator.workload.forms import PACKED_FORMS, Form
from orchestrator.workload.workload import TrainingData

_SECONDS_BETWEEN_LOSSES = 10.0


class JobTrainer:
    def __init__(self, store: Store, data: TrainingData, *, threads: int, wants_gpu: bool) -> None:
        self._store = store
        self._data = data
        self.no_gpu = why_unsupported() if wants_gpu else None
        """Why it trains on the CPU though it was given a GPU. A node that joins late has not had its GPU tried."""
        self.device = torch.device("cuda") if wants_gpu and not self.no_gpu else CPU
        prepare_process(threads=threads, device=self.device)

    def _train(self, job: Sequence[Trial], form: Form) -> Iterator[tuple[Trial, int, dict[str, float] | Exception]]:
        folders = [self._store.trial(trial.id) for trial in job]
        options: dict[str, Any] = {"device": self.device, "report_every": _SECONDS_BETWEEN_LOSSES}
        if form in PACKED_FORMS and not self.no_gpu:
            yield from train_together(job, self._data, folders, graphs=form == "graphs", **options)
            return
        for trial, folder in zip(job, folders, strict=True):
            try:
                yield from ((trial, *report) for report in train(trial, self._data, folder, **options))
            except Exception as error:
                yield trial, 0, error

    def results(self, job: Sequence[Trial], form: Form) -> Iterator[dict[str, Any]]:
        """Train a job, and keep in each trial's log what is printed meanwhile, with any traceback."""
        results = self._results(job, form)
        while True:
            printed = io.StringIO()
            with redirect_stdout(printed), redirect_stderr(printed):
                result = next(results, None)
            if result is None:
                return
            if printed.tell():
                self._store.trial(result["trial"]).add_to_log(printed.getvalue())
            yield result

    def _results(self, job: Sequence[Trial], form: Form) -> Iterator[dict[str, Any]]:
        """Yield a result for each epoch. A trial's error is a result too, since a retry would fail in the same way."""
        unfinished = dict.fromkeys(job)

        def result(trial: Trial, epoch: int, output: dict[str, float] | Exception) -> dict[str, Any]:
            fields: dict[str, Any]
            if isinstance(output, Exception):
                fields = {"failure": self._record(trial, output)}
            else:
                fields = {"recent_loss": output["loss"]} if epoch == MID_EPOCH else {"metrics": output}
            if "failure" in fields or epoch == trial.epochs:
                del unfinished[trial]
            return {"done": not unfinished, "trial": trial.id, "epoch": epoch, **fields}

        try:
            for trial in job:
                self._store.trial(trial.id).failure_file.unlink(missing_ok=True)
            yield from (result(*report) for report in self._train(job, form))
            # The remaining trials were already finished, as when a worker died after its last write.
            for trial in list(unfinished):
                yield result(trial, trial.epochs, {})
        except Exception as error:
            for trial in list(unfinished):
                yield result(trial, 0, error)

    def _record(self, trial: Trial, error: Exception) -> str:
        """Store a trial's failure. An error of the store or of the GPU is no trial's, and ends the worker instead."""
        if isinstance(error, StorageError) or (self.device.type == "cuda" and is_gpu_fault(error)):
            raise error
        cause = f"{type(error).__name__}: {error}"
        details = "".join(["Traceback (most recent call last):\n", *traceback.format_tb(error.__traceback__)])
        self._store.trial(trial.id).write_failure(cause, details)
        print(details + cause)
        return cause
