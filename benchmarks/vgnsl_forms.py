"""How much quicker a training step of VG-NSL's fast form is than one of its plain form, on one thread.

With Numba that is the compiled form. Set NUMBA_DISABLE_JIT=1 for the one in torch.

python benchmarks/vgnsl_forms.py [DATA_DIR]
"""

import sys
import time
from itertools import islice
from pathlib import Path

import torch

from data_pipelines.batching import Batch, shuffled_batches
from data_pipelines.sentences import END, START
from data_pipelines.sources.demo import generate_demo
from data_pipelines.sources.mscoco import read_mscoco
from models.config import Inputs, TrainSettings
from models.jit import has_numba
from models.vgnsl import fast, plain
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import Network
from models.vgnsl.objective import Objective
from orchestrator.training.loop import CPU, prepare_process
from orchestrator.training.optimiser import Optimiser

STEPS = 10
WARM_UP = 2


def plain_objective(network: Network, batch: Batch) -> Objective:
    rows = [tokens[:length].tolist() for tokens, length in zip(batch.tokens, batch.lengths, strict=True)]
    positions = [[int(torch.randint(pairs, ())) for pairs in range(len(row) + 1, 0, -1)] for row in rows]
    return plain.objective(network, [torch.tensor([START, *row, END]) for row in rows], batch.images, positions)


def main() -> None:
    prepare_process(threads=1, device=CPU)
    corpus = (read_mscoco(Path(sys.argv[1])) if len(sys.argv) > 1 else generate_demo()).corpus
    inputs = Inputs(len(corpus.vocabulary), corpus.images["train"].features.shape[1])
    batches = list(islice(shuffled_batches(corpus.split("train"), size=128, seed=0, device=CPU), WARM_UP + STEPS))
    for config in (VGNSLConfig(setting="hi"), VGNSLConfig(dim=1, setting="hi")):
        network = Network(config, inputs)
        optimiser = Optimiser(network, config.training or TrainSettings())
        seconds = [0.0, 0.0]
        for step, batch in enumerate(batches):
            for form, objective in enumerate((plain_objective, fast.objective)):
                began = time.perf_counter()
                optimiser.step(objective(network, batch).loss)
                seconds[form] += (time.perf_counter() - began) * (step >= WARM_UP)
        timed = "compiled" if has_numba() else "fast"
        print(f"{config.name} on {corpus.name}: the {timed} form is {seconds[0] / seconds[1]:.1f} times as quick")


if __name__ == "__main__":
    main()
