"""Training on image features that are over four times the memory budget, against holding them in memory.

python -m benchmarks.streamed_features [GIGABYTES]

Whole sweeps of two 1-d VG-NSL trials run on generated captions with 2,048 random features each: in memory; streamed;
streamed while the file is dropped from the system's cache twice a second, as if memory were short; and streamed, killed
and resumed. Memory is the proportional set size of the command and all its processes, Ray's object store included.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.memory import sample_memory
from data_pipelines.corpus import HELD_OUT, Corpus, Images
from data_pipelines.sources.demo import generate_demo
from data_pipelines.sources.shards import Shards
from orchestrator.store.layout import Store

_WIDTH = 2048
_BUDGET_SHARE = 0.2
_EPOCHS = 2


def write_set(folder: Path, rows: int) -> None:
    demo = generate_demo().corpus
    features = np.random.default_rng(0).standard_normal((rows, _WIDTH), dtype=np.float32)
    captions = {split: demo.captions[split] for split in HELD_OUT}
    captions["train"] = [demo.captions["train"][row % len(demo.captions["train"])] for row in range(rows)]
    corpus = Corpus("wide", True, demo.vocabulary, captions, {"train": Images(features, np.arange(rows))})
    record = {"format": 1, "splits_with_gold": [], "image_model": None, "captions_left_out": 0}
    Shards(folder).write(corpus, prepared=record)


def command(data: Path, out: Path, memory: float) -> list[str]:
    settings = ["model=vgnsl", "model.dim=1", "seeds=2", f"epochs={_EPOCHS}", "cpus=2", f"memory={memory}", "name=s"]
    return [sys.executable, "-m", "orchestrator.sweep", *settings, f"data={data}", f"out={out}"]


def evicting(samples: Iterator[int], out: Path) -> Iterator[int]:
    for sample in samples:
        for path in out.glob("data/*/features-*"):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        yield sample


def epoch_seconds(out: Path) -> float:
    """Return the mean time of the last epoch. The first includes loading the compiled loops."""
    return fmean(Store(out).trial(path.name).metrics(_EPOCHS)["epoch_seconds"] for path in out.glob("trials/*"))


def trees(out: Path) -> list[str]:
    return [path.read_text() for path in sorted(out.glob("sweeps/s/trees/*/seed*"))]


def main() -> None:
    gigabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 2.0
    with tempfile.TemporaryDirectory() as name:
        data = Path(name) / "data"
        out = Path(name) / "runs"
        budget = gigabytes * _BUDGET_SHARE
        write_set(data, int(gigabytes * 1e9 / 4 / _WIDTH))
        print(f"{gigabytes:g} GB of generated features; streamed with memory={budget:g}")
        found = {}
        for way, memory in {"in memory": 2 * gigabytes, "streamed": budget, "streamed, uncached": budget}.items():
            samples = sample_memory(command(data, out, memory))
            peak = max(evicting(samples, out) if "uncached" in way else samples)
            found[way] = epoch_seconds(out), trees(out)
            speed = found["in memory"][0] / found[way][0]
            same = found[way][1] == found["in memory"][1]
            print(f"{way}: peak {peak / 1e9:.2f} GB, {speed:.0%} of the speed, the same trees: {same}", flush=True)
            shutil.rmtree(out / "trials")
        with subprocess.Popen(command(data, out, budget)) as killed:
            while killed.poll() is None and not any(out.glob("trials/*/epoch-0001*")):
                time.sleep(1)
            time.sleep(found["streamed"][0] / 4)
            killed.kill()
        shutil.rmtree(out / "sweeps")
        subprocess.run(command(data, out, budget), check=True, stdout=subprocess.DEVNULL)
        print(f"killed in the second epoch and resumed: the same trees: {trees(out) == found['in memory'][1]}")


if __name__ == "__main__":
    main()
