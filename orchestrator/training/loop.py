"""The training loop, one for every model. It needs neither Ray nor MLflow."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import HELD_OUT, Split
from data_pipelines.features.devices import use_full_precision
from models.api import Model
from models.checks import check_losses, check_prediction
from models.config import Inputs, TrainSettings
from orchestrator.spec.plan import Trial, inputs_of, seed_of
from orchestrator.store.layout import DEV_LIKELIHOOD, TrialFolder, array_key, trees_key
from orchestrator.store.provenance import provenance
from orchestrator.training.optimiser import Optimiser
from orchestrator.training.teaching import last_weights, votes_for
from orchestrator.workload.workload import TrainingData

CPU = torch.device("cpu")
STEPS_BETWEEN_CHECKS = 32
MID_EPOCH = -1
"""What stands for the epoch in a report of the recent loss."""


class RecentLoss:
    """The mean loss since it was last asked for, but only every so many seconds, since reading it waits for a GPU."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._steps = 0
        self._due = time.monotonic() + seconds

    def of(self, history: Sequence[Tensor]) -> list[float]:
        """Return the mean for each model in the epoch's history of losses, or nothing if it is not yet due."""
        if time.monotonic() < self._due:
            return []
        recent = history[self._steps :]
        self._steps = len(history)
        self._due = time.monotonic() + self._seconds
        return torch.stack(list(recent)).mean(0).flatten().tolist()


def prepare_process(*, threads: int, device: torch.device) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads, "blas")
    # The momentum of rare words decays into denormal numbers, which some processors handle slowly.
    torch.set_flush_denormal(True)
    use_full_precision()
    if threads > 1 or device.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)


def _losses(
    model: Model, split: Split, settings: TrainSettings, seed: int, device: torch.device
) -> Iterator[dict[str, Tensor]]:
    """Go through the data once, or as often as `steps` or `least_steps` needs, each time in another order."""
    wanted = settings.steps or settings.least_steps
    steps = 0
    for again in range(max(1, wanted)):
        if again and steps >= wanted:
            break
        for losses in model.losses(split, settings, seed=(seed + again) % 2**32, device=device):
            steps += 1
            yield losses
            if steps == settings.steps:
                return


def _train_epoch(
    model: Model,
    optimiser: Optimiser,
    split: Split,
    settings: TrainSettings,
    seed: int,
    device: torch.device,
    recent: RecentLoss,
) -> Generator[tuple[int, dict[str, float]], None, dict[str, float]]:
    torch.manual_seed(seed)
    model.train()
    history: dict[str, list[Tensor]] = defaultdict(list)
    for step, losses in enumerate(_losses(model, split, settings, seed, device), start=1):
        if step == 1:
            check_losses(losses)
        optimiser.step(losses["loss"], settings.share_of_rate(step - 1))
        for name, value in losses.items():
            history[name].append(value.detach())
        yield from ((MID_EPOCH, {"loss": loss}) for loss in recent.of(history["loss"]))
        # Check only now and then, since it makes the host wait for a GPU.
        if step % STEPS_BETWEEN_CHECKS == 0 and not losses["loss"].isfinite():
            break
    return {name: torch.stack(values).mean().item() for name, values in history.items()}


def _hardware(device: torch.device) -> dict[str, str]:
    if device.type != "cuda":
        return {"device": "cpu"}
    precision = "tf32" if torch.backends.cudnn.allow_tf32 else "float32"
    return {"device": torch.cuda.get_device_name(), "precision": precision}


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
        "text": trial.text.record(),
        "inputs": inputs.sizes(),
        "provenance": provenance() | _hardware(device),
    }


class Learner:
    """A trial's model and optimiser, resumed from its folder, and stored there after each epoch."""

    def __init__(self, trial: Trial, data: TrainingData, folder: TrialFolder, device: torch.device) -> None:
        self.trial = trial
        self._folder = folder
        self._settings = trial.configuration.train
        inputs = inputs_of(trial, data.inputs)
        self._every_token = {name: data.split_for(trial, name) for name in HELD_OUT}
        self.splits = {name: trial.text.read_split(split) for name, split in self._every_token.items()}
        train = data.split_for(trial, "train")
        votes = votes_for(trial, train, data, folder, device)
        self.splits["train"] = replace(trial.text.read_split(train), votes=votes)
        torch.manual_seed(seed_of(trial, "start"))
        self.model = trial.configuration.model.build(inputs).to(device)
        stages = {name: weights for stage in trial.starts for name, weights in last_weights(stage, folder).items()}
        self.model.start(self.splits["train"], stages)
        if inputs.word_vectors is not None and not stages:
            self.model.take_word_vectors(inputs.word_vectors)
        self.optimiser = Optimiser(self.model, self._settings) if self._settings else None
        self.finished = 0
        if not self._resume():
            folder.describe(_describe(trial, inputs, device))
            self._settle(0)
            self._mark(0, {})
            # `any` stops at the first that serves.
            any(self._decode_again(folder.sibling(other.id)) for other in trial.with_other_decoders())

    def _resume(self) -> bool:
        if not (self.optimiser and (checkpoint := self._folder.checkpoint())):
            return False
        self.finished = checkpoint.epoch
        self.model.load_state_dict(checkpoint.model)
        self.optimiser.load(checkpoint.optimiser)
        if checkpoint.unmarked is not None:
            self._mark(checkpoint.epoch, checkpoint.unmarked)
        return True

    @torch.no_grad()
    def _decode_again(self, other: TrialFolder) -> bool:
        """Take the epochs of a trial that differs only in its decoder, if its weights are still there."""
        epochs = min(other.finished_epochs(), self.trial.epochs)
        checkpoint = other.checkpoint()
        checkpoint = checkpoint if checkpoint and checkpoint.epoch == epochs else None
        if not (epochs and all(other.parser_file(epoch).exists() for epoch in range(1, epochs + 1))):
            return False
        if epochs < self.trial.epochs and not checkpoint:
            return False
        for epoch in range(1, epochs + 1):
            weights = other.parser(epoch)
            self.model.load_state_dict(weights, strict=False)
            self._folder.write_parser(epoch, weights)
            # A parser's weights give trees. The arrays may need more, and no decoder changes them.
            arrays = {
                array_key(split, name): array
                for split in HELD_OUT
                for name, array in other.arrays(epoch, split).items()
            }
            self._folder.write_epoch(epoch, other.metrics(epoch), self._predict()[0], arrays)
        self.finished = epochs
        if checkpoint:
            self._folder.write_state(epochs, model=checkpoint.model, optimiser=checkpoint.optimiser)
            self._resume()
        return True

    @torch.no_grad()
    def finish_epoch(self, losses: Mapping[str, float], seconds: float) -> dict[str, float]:
        """Store the epoch that was just trained, and return its metrics."""
        epoch = self.finished + 1
        metrics = dict(losses)
        if self._settings:
            if not math.isfinite(losses["loss"]):
                raise FloatingPointError(f"the loss became NaN or infinite in epoch {epoch}")
            metrics["learning_rate"] = self._settings.rate_in(epoch)
        self._settle(epoch)
        self._folder.write_parser(epoch, self.model.parser_weights())
        if self.optimiser:
            weights = self.model.state_dict()
            moments = self.optimiser.state()
            self._folder.write_state(epoch, model=weights, optimiser=moments, metrics=metrics)
            # The time stays out of the state file, which has the same bytes on every run.
            metrics["epoch_seconds"] = seconds
        self._mark(epoch, metrics)
        self.finished = epoch
        return metrics

    @torch.no_grad()
    def _settle(self, epoch: int) -> None:
        self.model.eval().settle(self.splits["train"])
        if not all(part.isfinite().all() for part in self.model.state_dict().values()):
            raise FloatingPointError(f"the weights became NaN or infinite in epoch {epoch}")

    def _predict(self) -> tuple[dict[str, Brackets], dict[str, NDArray[Any]]]:
        """Return the held-out trees, with every token, and the arrays, under their keys in the store."""
        configuration = self.trial.configuration
        trees = {}
        arrays: dict[str, NDArray[Any]] = {}
        for split in HELD_OUT:
            prediction = self.model.eval().predict(self.splits[split])
            check_prediction(configuration.model, prediction, self.splits[split])
            for name, parse in prediction.trees.items():
                sentences = self._every_token[split].sentences
                trees[trees_key(split, name)] = parse if name == "vision" else self.trial.text.restore(parse, sentences)
            arrays |= {array_key(split, name): array for name, array in prediction.arrays.items()}
        return trees, arrays

    @torch.no_grad()
    def _mark(self, epoch: int, metrics: Mapping[str, float]) -> None:
        model = self.model.eval()
        trees, arrays = self._predict()
        dev = self.splits["dev"].of_categories(self.trial.train_on).sentences
        if epoch and (likelihood := model.log_likelihood(dev)) is not None:
            metrics = {**metrics, DEV_LIKELIHOOD: likelihood / int(dev.lengths.sum())}
        self._folder.write_epoch(epoch, metrics, trees, arrays)


def train(
    trial: Trial, data: TrainingData, folder: TrialFolder, *, device: torch.device = CPU, report_every: float = math.inf
) -> Iterator[tuple[int, dict[str, float]]]:
    """Train the epochs that the folder lacks. Each is yielded, with its metrics, once it is stored.

    Within an epoch, the recent loss is yielded every `report_every` seconds, with `MID_EPOCH` for the epoch.
    """
    learner = Learner(trial, data, folder, device)
    settings = trial.configuration.train
    optimiser = learner.optimiser
    split = learner.splits["train"]
    for epoch in range(learner.finished + 1, trial.epochs + 1):
        began = time.perf_counter()
        losses: dict[str, float] = {}
        if optimiser and settings:
            optimiser.start_epoch(epoch)
            seed = seed_of(trial, epoch)
            recent = RecentLoss(report_every)
            now = settings.in_epoch(epoch)
            losses = yield from _train_epoch(learner.model, optimiser, split, now, seed, device, recent)
        yield epoch, learner.finish_epoch(losses, time.perf_counter() - began)
