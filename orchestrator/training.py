"""The training loop, one for every model. It needs neither Ray nor MLflow."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from data_pipelines.corpus import HELD_OUT, SPLITS, Split
from data_pipelines.files import digest
from data_pipelines.pixels import Pixels
from models.api import Model
from models.config import Inputs, TrainSettings
from orchestrator.optimiser import Optimiser
from orchestrator.plan import Trial, inputs_of
from orchestrator.provenance import provenance
from orchestrator.store import TrialFolder, array_key, trees_key

CPU = torch.device("cpu")
_STEPS_BETWEEN_CHECKS = 32


@dataclass(frozen=True)
class TrainingData:
    splits: Mapping[str, Split]
    inputs: Inputs
    pixels: Mapping[int, Pixels] = field(default_factory=dict)
    """By the side of the images."""

    def split_for(self, trial: Trial, name: str) -> Split:
        own = self.splits[name].of_categories(trial.train_on if name == "train" else trial.test_on)
        side = trial.configuration.model.part_side
        return replace(own, pixels=self.pixels[side]) if side and own.objects else own


def prepare_process(*, threads: int, device: torch.device) -> None:
    torch.set_num_threads(threads)
    # The momentum of rare words decays into denormal numbers, which some processors handle slowly.
    torch.set_flush_denormal(True)
    if threads > 1 or device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)


def _reseed(*purpose: object) -> int:
    """Each epoch has a stream of its own, so a resumed trial draws what an unbroken one would."""
    seed = int(digest(*purpose), 16) % 2**32
    torch.manual_seed(seed)
    return seed


def _train_epoch(
    model: Model, optimiser: Optimiser, split: Split, settings: TrainSettings, seed: int, device: torch.device
) -> dict[str, float]:
    model.train()
    history: dict[str, list[Tensor]] = defaultdict(list)
    for step, losses in enumerate(model.losses(split, settings, seed=seed, device=device), start=1):
        optimiser.step(losses["loss"])
        for name, value in losses.items():
            history[name].append(value.detach())
        # Not at every step, since a GPU would have to be waited for.
        if step % _STEPS_BETWEEN_CHECKS == 0 and not losses["loss"].isfinite():
            break
    return {name: torch.stack(values).mean().item() for name, values in history.items()}


def _describe(trial: Trial, inputs: Inputs, device: torch.device) -> dict[str, object]:
    configuration = trial.configuration
    return {
        "family": configuration.family,
        "revision": configuration.model.revision,
        "model": configuration.model.model_dump(mode="json"),
        "train": configuration.train and configuration.train.model_dump(mode="json"),
        "seed": trial.seed,
        "data": trial.data,
        "word_vectors": trial.word_vectors,
        **trial.context,
        "inputs": inputs.sizes(),
        "provenance": provenance() | {"device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu"},
    }


def _stage_weights(trial: Trial, folder: TrialFolder) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    for stage in trial.stages:
        if folder.sibling(stage.id).finished_epochs() < stage.epochs:
            raise RuntimeError(f"it starts from {stage.label}, which did not finish")
        weights |= folder.sibling(stage.id).parser(stage.epochs)
    return weights


def train(
    trial: Trial, data: TrainingData, folder: TrialFolder, *, device: torch.device = CPU
) -> Iterator[tuple[int, dict[str, float]]]:
    """Train the epochs that the folder lacks. Each is yielded, with its metrics, once it is stored."""
    settings = trial.configuration.train
    inputs = inputs_of(trial, data.inputs)
    splits = {name: data.split_for(trial, name) for name in SPLITS}
    _reseed(trial.seed, "start")
    model = trial.configuration.model.build(inputs).to(device)
    model.start(splits["train"], _stage_weights(trial, folder))
    optimiser = Optimiser(model, settings) if settings else None

    @torch.no_grad()
    def record(epoch: int, metrics: Mapping[str, float]) -> None:
        model.eval().settle(splits["train"])
        if not all(part.isfinite().all() for part in model.state_dict().values()):
            raise FloatingPointError(f"the weights became NaN or infinite in epoch {epoch}")
        if epoch:
            folder.write_parser(epoch, model.parser_weights())
        found = {split: model.predict(splits[split]) for split in HELD_OUT}
        trees = {trees_key(split, name): own for split in found for name, own in found[split].trees.items()}
        arrays = {array_key(split, name): own for split in found for name, own in found[split].arrays.items()}
        folder.write_epoch(epoch, metrics, trees, arrays)

    finished = 0
    if optimiser and (state := folder.state()):
        finished, weights, moments = state
        model.load_state_dict(weights)
        optimiser.load(moments)
    else:
        folder.describe(_describe(trial, inputs, device))
        record(0, {})

    for epoch in range(finished + 1, trial.epochs + 1):
        metrics: dict[str, float] = {}
        if optimiser and settings:
            began = time.perf_counter()
            optimiser.start_epoch(epoch)
            seed = _reseed(trial.seed, epoch)
            metrics = _train_epoch(model, optimiser, splits["train"], settings.in_epoch(epoch), seed, device)
            if not math.isfinite(metrics["loss"]):
                raise FloatingPointError(f"the loss became NaN or infinite in epoch {epoch}")
            metrics |= {"learning_rate": settings.rate_in(epoch), "epoch_seconds": time.perf_counter() - began}
        record(epoch, metrics)
        if optimiser:
            folder.write_state(epoch, model=model.state_dict(), optimiser=optimiser.state())
        yield epoch, metrics
