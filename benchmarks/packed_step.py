"""What a packed step of five seeds asks of a device, counted without running it, at the paper's sizes.

python benchmarks/packed_step.py DATA_DIR
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import FlopCounterMode

from data_pipelines.corpus import Images
from data_pipelines.sources.mscoco import read_mscoco
from models.config import Inputs, TrainSettings
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.model import VGNSL
from orchestrator.training.packs import packed_step
from orchestrator.training.stacked_weights import Stack

SEEDS = 5
BATCH = 128
FEATURES = 2048
STEPS = 1000


def size_of(values: Any) -> int:
    tensors = [value for value in tree_leaves(values) if isinstance(value, Tensor)]
    return sum(min(tensor.nbytes, tensor.untyped_storage().nbytes()) for tensor in tensors)


class Traffic(TorchDispatchMode):
    """The operators that are not views, and the bytes that they read and write, as if there were no cache."""

    operators = moved = 0

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        result = operator(*arguments, **(named or {}))
        name = operator.__name__.partition(".")[0]
        if not operator.is_view and name != "_unsafe_view":
            self.operators += 1
            if name in ("gather", "embedding", "index"):
                self.moved += 2 * size_of(result)
            elif name == "_fused_adam_":  # reads four tensors, and writes three
                self.moved += 7 * size_of(arguments[0])
            else:
                self.moved += size_of((arguments, result))
        return result


def main() -> None:
    corpus = read_mscoco(Path(sys.argv[1])).corpus
    split = corpus.split("train")
    words = len(corpus.vocabulary)
    split = replace(split, images=Images(np.zeros((1, FEATURES), np.float32), np.zeros_like(split.sentences.lengths)))
    inputs = Inputs(words, FEATURES, np.zeros((words, 300), np.float32))
    batches = np.random.RandomState(0).randint(len(split.sentences), size=(STEPS, SEEDS, BATCH))
    for config in (VGNSLConfig(dim=dim, setting=setting) for dim in (512, 1) for setting in ("hi", "hi_fasttext")):
        model = VGNSL(config, inputs.for_model(config)).to("meta")
        pack = model.pack(split, BATCH)
        stack = Stack([model] * SEEDS, [], config.training or TrainSettings(), 1.0)
        streams = [torch.Generator() for _ in range(SEEDS)]
        began = time.process_time()
        buckets = Counter(tuple(tensor.shape for tensor in pack.draw(list(rows), streams)) for rows in batches)
        milliseconds = (time.process_time() - began) / STEPS * 1e3
        mean = np.zeros(3)
        for (rows, uniform), steps in buckets.items():
            drawn = [torch.zeros(rows, dtype=torch.int64, device="meta"), torch.zeros(uniform, device="meta")]
            with FlopCounterMode(display=False) as arithmetic, Traffic() as traffic:  # type: ignore[no-untyped-call]
                packed_step(pack, stack, drawn)
            mean += np.array([traffic.operators, arithmetic.get_total_flops(), traffic.moved]) * steps / STEPS
        print(
            f"{config.name}: {mean[0]:.0f} operators, {mean[1] / 1e9:.0f} GFLOP of products, {mean[2] / 1e9:.1f} GB "
            f"read and written, {len(buckets)} buckets, {milliseconds:.2f} ms of drawing on the host"
        )


if __name__ == "__main__":
    main()
