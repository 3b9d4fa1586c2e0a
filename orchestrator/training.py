"""The training loop, one for every model. It needs neither Ray nor MLflow."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from data_pipelines.batching import shuffled_batches
from data_pipelines.corpus import HELD_OUT, Split
from data_pipelines.files import digest
from models.api import Model
from models.config import Inputs, TrainSettings
from orchestrator.optimiser import Optimiser
from orchestrator.plan import Trial
from orchestrator.provenance import provenance
from orchestrator.store import TrialFolder

CPU = torch.device("cpu")


@dataclass(frozen=True)
class TrainingData:
    splits: Mapping[str, Split]
    inputs: Inputs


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
    size, max_length = settings.batch_size, settings.max_length
    for batch in shuffled_batches(split, size=size, seed=seed, device=device, max_length=max_length):
        losses = model.loss(batch)
        optimiser.step(losses["loss"])
        for name, value in losses.items():
            history[name].append(value.detach())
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
        "inputs": inputs.sizes(),
        "provenance": provenance() | {"device": torch.cuda.get_device_name() if device.type == "cuda" else "cpu"},
    }


def train(
    trial: Trial, data: TrainingData, folder: TrialFolder, *, device: torch.device = CPU
) -> Iterator[tuple[int, dict[str, float]]]:
    """Train the epochs that the folder lacks. Each is yielded, with its metrics, once it is stored."""
    settings = trial.configuration.train
    inputs = data.inputs.for_model(trial.configuration.model)
    _reseed(trial.seed, "start")
    model = trial.configuration.model.build(inputs).to(device)
    optimiser = Optimiser(model, settings) if settings else None

    @torch.no_grad()
    def record(epoch: int, metrics: Mapping[str, float]) -> None:
        model.eval()
        if epoch:
            folder.write_parser(epoch, model.parser_weights())
        folder.write_epoch(epoch, metrics, {split: model.parse(data.splits[split].sentences) for split in HELD_OUT})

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
            metrics = _train_epoch(model, optimiser, data.splits["train"], settings, seed, device)
            if not math.isfinite(metrics["loss"]) or not all(part.isfinite().all() for part in model.parameters()):
                raise FloatingPointError(f"the loss or the weights became NaN or infinite in epoch {epoch}")
            metrics |= {"learning_rate": settings.rate_in(epoch), "epoch_seconds": time.perf_counter() - began}
        record(epoch, metrics)
        if optimiser:
            folder.write_state(epoch, model=model.state_dict(), optimiser=optimiser.state())
        yield epoch, metrics
