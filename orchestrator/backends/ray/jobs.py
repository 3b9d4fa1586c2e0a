"""Run the jobs of a preparation with Ray Data, on a pool of workers that each load their model once."""

import warnings
from collections.abc import Iterator
from json import loads

import pyarrow as pa
import ray.data
from ray.exceptions import RayError

from data_pipelines.errors import InputError, shorten
from data_pipelines.prepare.jobs import Worker
from orchestrator.backends.ray.data import blocks, quieten

# Decoding photographs is slower than a GPU, so several workers share one.
_WORKERS_ON_A_GPU = 4


class _Pooled:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def __call__(self, job: pa.Table) -> pa.Table:
        # An error is a result, since Ray would bury it in a trace of its own.
        result = b""
        fault = ""
        try:
            result = self._worker.work(loads(job["items"][0].as_py()))
        except InputError as error:
            fault = str(error)
        except Exception as error:
            fault = f"{self._worker.option} {self._worker.model}: {type(error).__name__}: {shorten(str(error), 300)}"
        return pa.table({"key": job["key"], "result": [result], "fault": [fault]})


def run_jobs(worker: Worker, jobs: dict[str, str]) -> Iterator[tuple[str, bytes]]:
    """Yield each job's key and result, in the order in which the jobs finish."""
    quieten()
    resources = ray.cluster_resources()
    if not resources.get("CPU"):
        raise InputError("the cluster of $RAY_ADDRESS offers no CPU. To prepare on this machine, set RAY_ADDRESS=local")
    gpus = int(resources.get("GPU", 0)) if worker.model else 0
    size = min(len(jobs), int(resources["CPU"]), gpus * _WORKERS_ON_A_GPU or len(jobs))
    with warnings.catch_warnings(action="ignore"):
        dataset = ray.data.from_items([{"key": key, "items": jobs[key]} for key in jobs], override_num_blocks=len(jobs))
        results = dataset.map_batches(
            _Pooled,
            fn_constructor_args=[worker],
            compute=ray.data.ActorPoolStrategy(size=size),
            batch_size=1,
            batch_format="pyarrow",
            num_cpus=1,
            num_gpus=1 / _WORKERS_ON_A_GPU if gpus else None,
            # The command resumes, and with restarts Ray prints a warning that reads as an error.
            max_restarts=0,
        )
        try:
            for row in (row for block in blocks(results) for row in block.to_pylist()):
                if row["fault"]:
                    raise InputError(row["fault"].strip())
                yield row["key"], row["result"]
        except RayError as error:
            cause = shorten(str(error).strip().rpartition("\n")[2], 300)
            raise OSError(f"a worker died ({cause}). The same command resumes; fewer --cpus need less memory") from None
