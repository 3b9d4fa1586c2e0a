"""How many copies of the image features a node holds, and how a sweep grows from the full size to ten times that.

python -m benchmarks.full_size DATA_DIR [TIMES]

DATA_DIR's captions are repeated to the size of MSCOCO, with random features. Each sweep is the whole command, in a new
store: one epoch of 1,WS,ME on the captions of up to 8 words, so that training is a like share of each. The copies are
the memory that 2,048 features take over 8, while all the trials are training, divided by the size of the features.
"""

import shutil
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.captions import write_folder
from benchmarks.memory import sample_memory
from data_pipelines.corpus import Corpus
from data_pipelines.sources.layouts import read_source

IMAGES = 82_783
CAPTIONS_EACH = 5
FEATURES = 2048


class Cost(NamedTuple):
    seconds: float
    training: float
    peak: float


def measure(corpus: Corpus, scratch: Path, *, times: int, features: int, trials: int) -> Cost:
    data = scratch / "data"
    out = scratch / "runs"
    images = IMAGES * times
    captions = {**corpus.captions, "train": list(islice(cycle(corpus.captions["train"]), images * CAPTIONS_EACH))}
    write_folder(data, captions, corpus.vocabulary.words, np.random.default_rng(0).random((images, features), "f4"))
    command = [sys.executable, "-m", "orchestrator.sweep", "grid=table5", "only=1_ws_mean_hi", "train.max_length=8"]
    command += [f"data={data}", f"out={out}", f"seeds={trials}", f"cpus={trials}", "epochs=1"]
    began = time.monotonic()
    samples = []
    training = []
    for memory in sample_memory(command):
        samples.append(memory)
        if len(list(out.glob("trials/*/epoch-0000*"))) == trials and not any(out.glob("trials/*/parser-*")):
            training.append(memory)
    cost = Cost(time.monotonic() - began, statistics.median(training), max(samples))
    print(
        f"{images * CAPTIONS_EACH:,} captions, {images:,} x {features:,} features, {trials} trials at once: "
        f"{cost.seconds:.0f} s, {cost.training / 1e9:.2f} GB in training, {cost.peak / 1e9:.2f} GB at the peak",
        flush=True,
    )
    shutil.rmtree(data)
    shutil.rmtree(out)
    return cost


def main() -> None:
    corpus = read_source(Path(sys.argv[1])).corpus
    times = int(sys.argv[2]) if sys.argv[2:] else 10
    with tempfile.TemporaryDirectory() as name:
        for trials in (4, 1):
            wide, narrow = (measure(corpus, Path(name), times=1, features=n, trials=trials) for n in (FEATURES, 8))
            print(f"Copies with {trials} at once: {(wide.training - narrow.training) / (IMAGES * FEATURES * 4):.2f}")
        large = measure(corpus, Path(name), times=times, features=FEATURES, trials=1)
    seconds, training, peak = (cost / base for cost, base in zip(large, wide, strict=True))
    print(f"{times} times the data: time {seconds:.1f}, memory in training {training:.1f}, peak {peak:.1f}")


if __name__ == "__main__":
    main()
