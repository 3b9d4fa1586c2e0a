"""The time and peak memory of one training step of each PartIt model, at the paper's sizes, on one thread.

python benchmarks/paper_sizes.py [cuda]

The objects are generated chairs, drawn at 256 x 256. The text features are those of the real BERT.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from data_pipelines.corpus import Split
from data_pipelines.features.images import decode_part
from data_pipelines.features.text_encoder import BERT, BERT_WIDTH, encode
from data_pipelines.sources.partit.categories import count_part_types
from data_pipelines.sources.partit.generator.write import generate_partit
from data_pipelines.sources.partit.reader import read_partit
from data_pipelines.storage.pixels import Pixels
from models.config import Inputs
from orchestrator.spec.load import load_spec
from orchestrator.spec.settings import Configuration
from orchestrator.training.loop import prepare_process
from orchestrator.training.optimiser import Optimiser

SIDE = 256
WORDS = 2007
PARTS = 384
# Each of these differs from another row only in its decoder or its initial weights.
SKIPPED = ("on_lstm_unbiased", "l_pcfg_p", "vlgrammar_no_scan")


def chairs(folder: Path) -> Split:
    """Generate a training split whose parts fill a whole number of SimCLR's and SCAN's batches."""
    generate_partit(folder / "set", sizes={"chair": (50, 1)}, side=SIDE)
    source = read_partit(folder / "set")
    pixels = Pixels(folder / "pixels", SIDE)
    assert source.parts
    pixels.write((number, decode_part(content, SIDE)) for number, (_, content) in enumerate(source.parts.images()))
    split = replace(source.corpus.split("train"), pixels=pixels, texts=encode(source.corpus.captions["train"], BERT))
    assert split.objects
    split = split.select(np.arange(np.searchsorted(split.objects.counts.cumsum(), PARTS) + 1))
    assert split.objects
    split.objects.counts[-1] -= split.objects.counts.sum() - PARTS
    return split


def unit() -> float:
    """U: the seconds of a product of two float32 matrices of side 2,048."""
    matrix = torch.randn(2048, 2048)
    times = []
    for _ in range(3):
        began = time.perf_counter()
        torch.mm(matrix, matrix)
        times.append(time.perf_counter() - began)
    return min(times)


def measure(configuration: Configuration, split: Split, device: torch.device) -> str:
    prepare_process(threads=1, device=device)
    torch.manual_seed(0)
    assert configuration.train
    inputs = Inputs(WORDS, 0, part_types=count_part_types(("chair",)), text_size=BERT_WIDTH)
    model = configuration.model.build(inputs).to(device)
    model.start(split, {})
    optimiser = Optimiser(model, configuration.train)
    split = split if configuration.model.part_side else replace(split, pixels=None)
    # Shuffled, so that every model meets the same objects.
    steps = model.train().losses(split, configuration.train.model_copy(update={"similar": None}), seed=0, device=device)
    began = time.perf_counter()
    loss = next(steps)["loss"]
    optimiser.step(loss)
    if not loss.isfinite():  # this also waits for a GPU
        raise FloatingPointError(configuration.name)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    peak = torch.cuda.max_memory_allocated() if device.type == "cuda" else peak
    weights = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    taken = f"{seconds:6.2f} s {seconds / unit():6.1f} U {peak / 1e9:5.1f} GB"
    return f"{configuration.name:12} {weights / 1e6:5.1f} M weights {taken}"


def main() -> None:
    device = torch.device(sys.argv[1] if len(sys.argv) > 1 else "cpu")
    configurations = load_spec(["grid=partit", "data=real"]).configurations
    # A process for each, since a peak cannot be reset.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        split = pool.submit(chairs, Path(scratch)).result()
        for configuration in configurations:
            if configuration.train and configuration.name not in SKIPPED:
                print(pool.submit(measure, configuration, split, device).result(), flush=True)


if __name__ == "__main__":
    main()
