"""The cost of all but training: parsing after an epoch, selection by agreement, and the light commands.

python -m benchmarks.after_training DATA_DIR

DATA_DIR has 5,000 dev and 5,000 test captions, with test_trees.txt. Steps are timed as `treesweep bench` times them.
The parses to select among are real ones of 1,WS,ME, from 20 seeds, with an "epoch" every few steps.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from benchmarks.clocks import wall_seconds
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import HELD_OUT, Split
from data_pipelines.sources.layouts import read_source
from models.api import Model
from models.config import Inputs
from models.vgnsl.config import VGNSLConfig
from orchestrator.run.bench.samples import captions
from orchestrator.selection.agreement import pairwise_f1
from orchestrator.selection.best_epochs import select_by_agreement
from orchestrator.training.loop import CPU, prepare_process
from orchestrator.training.optimiser import Optimiser

STEPS_IN_A_FULL_EPOCH = 3234
SEEDS = 20
EPOCHS = 30
STEPS_BETWEEN_PARSES = 6


def steps(config: VGNSLConfig, split: Split, inputs: Inputs, seed: int) -> Iterator[Model]:
    assert config.training
    torch.manual_seed(seed)
    model = config.build(inputs)
    optimiser = Optimiser(model, config.training)
    for losses in model.losses(split, config.training, seed=seed, device=CPU):
        optimiser.step(losses["loss"])
        yield model


def parse(model: Model, splits: list[Split]) -> list[Brackets]:
    return [model.eval().parse(split.sentences) for split in splits]


def main() -> None:
    folder = Path(sys.argv[1])
    prepare_process(threads=1, device=CPU)
    corpus = read_source(folder).corpus
    sample = captions(folder)
    held_out = [corpus.split(name) for name in HELD_OUT]
    for config in (VGNSLConfig(), VGNSLConfig(dim=1)):
        training = steps(config, sample.split, sample.inputs, 0)
        *_, model = islice(training, 20)
        epoch = wall_seconds(partial(list, islice(training, 200))) / 200 * STEPS_IN_A_FULL_EPOCH
        parsing = wall_seconds(partial(parse, model, held_out))
        count = sum(len(split.sentences) for split in held_out)
        print(f"{config.name}: parsing {count:,} takes {parsing:.2f} s, {parsing / epoch:.1%} of a full epoch")

    train = corpus.split("train")
    inputs = Inputs(len(corpus.vocabulary), corpus.images["train"].features.shape[1])
    runs = (steps(VGNSLConfig(dim=1, setting="hi"), train, inputs, seed) for seed in range(SEEDS))
    checkpoints = (islice(islice(run, 0, None, STEPS_BETWEEN_PARSES), EPOCHS) for run in runs)
    parses = [[parse(model, held_out[:1])[0] for model in models] for models in checkpoints]
    for seeds in (5, SEEDS):
        began = time.perf_counter()
        agreement = pairwise_f1([parse for seed in parses[:seeds] for parse in seed], "vgnsl")
        selection = select_by_agreement([agreement], seeds, len(parses[0]))
        proven = "proven" if selection.proven else "not proven"
        size = f"{seeds} seeds x {len(parses[0])} epochs x {len(parses[0][0]):,} sentences"
        print(f"Selection among {size}: {time.perf_counter() - began:.1f} s, {proven} best")

    trees = folder / "test_trees.txt"
    for arguments in (["--help"], ["evaluate", trees, trees]):
        run = partial(
            subprocess.run, [sys.executable, "-m", "orchestrator", *arguments], capture_output=True, check=True
        )
        print(f"{arguments[0]}: {statistics.median(wall_seconds(run) for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
