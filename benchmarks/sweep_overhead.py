"""What Tune, Ray Data, the store and MLflow add to the bare training loops, and what a second core gives.

python -m benchmarks.sweep_overhead KEY=VALUE ...

The arguments are a sweep's. Its trials are first run bare: `training.train`, parsing included, in two plain processes
that write nothing. Then the whole command runs in a new store, from Python's start to the report, on two cores and on
one. fastText's vectors are trained beforehand, since both need them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from data_pipelines.corpus import SPLITS
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import TrialFolder
from orchestrator.training.loop import CPU, prepare_process, train
from orchestrator.workload.workload import TrainingData

_BARE = "--bare"


class _Unwritten(TrialFolder):
    def _nothing(self, *_: object, **__: object) -> None:
        pass

    describe = write_epoch = write_parser = write_state = checkpoint = _nothing


def bare(arguments: list[str]) -> None:
    prepare_process(threads=1, device=CPU)
    workload = load_sweep(load_spec(arguments))
    data = TrainingData({name: workload.source.corpus.split(name) for name in SPLITS}, workload.inputs)
    trials = workload.trials()
    waiting = get_context("fork").Value("i", 0)

    def work() -> None:
        while True:
            with waiting.get_lock():
                number = waiting.value
                waiting.value = waiting.value + 1
            if number >= len(trials):
                return
            list(train(trials[number], data, _Unwritten(Path(os.devnull))))

    workers = [get_context("fork").Process(target=work) for _ in os.sched_getaffinity(0)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))


def timed(module: str, arguments: list[str], *, cores: int) -> float:
    cpus = sorted(os.sched_getaffinity(0))[:cores]
    began = time.monotonic()
    command = [sys.executable, "-m", module, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    if result.returncode:
        sys.exit(result.stderr)
    return time.monotonic() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        prepared = Path(name) / "prepared"
        arguments = sys.argv[1:]
        trials = load_sweep(load_spec([*arguments, f"out={prepared}"])).trials()
        loops = timed("benchmarks.sweep_overhead", [_BARE, *arguments, f"out={prepared}"], cores=2)
        print(f"{len(trials)} trials, {sum(trial.epochs for trial in trials)} epochs. Bare: {loops:.0f} s", flush=True)

        def sweep(cores: int) -> float:
            out = shutil.copytree(prepared, Path(name) / f"runs-{cores}")
            return timed("orchestrator.sweep", [*arguments, f"out={out}", f"cpus={cores}"], cores=cores)

        two = sweep(2)
        added = f"{two / loops - 1:.1%} more, or {(two - loops) / len(trials):.2f} s for each trial"
        print(f"The sweep on two cores: {two:.0f} s, which is {added}", flush=True)
        one = sweep(1)
        print(f"The sweep on one core: {one:.0f} s, so two give {one / two:.2f} times one")


if __name__ == "__main__":
    if sys.argv[1:2] == [_BARE]:
        bare(sys.argv[2:])
    main()
