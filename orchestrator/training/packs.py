"""Train a configuration's seeds as one batch of models. Each learns, to rounding, what `train` would teach it."""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from data_pipelines.batching import shuffled_rows
from data_pipelines.corpus import Split
from models.api import Pack, Packable
from models.config import TrainSettings
from orchestrator.spec.plan import Trial, seed_of
from orchestrator.store.layout import TrialFolder
from orchestrator.training.cuda_graphs import Graphed, Step, eager
from orchestrator.training.loop import MID_EPOCH, STEPS_BETWEEN_CHECKS, Learner, RecentLoss
from orchestrator.training.stacked_weights import Stack
from orchestrator.workload.forms import can_train_together
from orchestrator.workload.workload import TrainingData


def packed_step(pack: Pack, stack: Stack, drawn: Sequence[Tensor]) -> dict[str, Tensor]:
    losses = pack.losses(stack.weights, drawn)
    stack.step(losses["loss"])
    return {name: values.detach() for name, values in losses.items()}


def _train_epoch(
    pack: Pack, launch: Step, split: Split, settings: TrainSettings, seeds: Mapping[Trial, int], recent: RecentLoss
) -> Generator[tuple[Trial, int, dict[str, float]], None, list[dict[str, float]]]:
    streams = [torch.Generator().manual_seed(seed) for seed in seeds.values()]
    size = settings.batch_size
    words = settings.max_length
    parts = settings.max_parts
    orders = (shuffled_rows(split, size=size, seed=seed, max_length=words, max_parts=parts) for seed in seeds.values())
    history: dict[str, list[Tensor]] = defaultdict(list)
    for step, rows in enumerate(zip(*orders, strict=True), start=1):
        losses = launch(pack.draw(rows, streams))
        for name, values in losses.items():
            history[name].append(values)
        for trial, loss in zip(seeds, recent.of(history["loss"]), strict=False):
            yield trial, MID_EPOCH, {"loss": loss}
        # Waiting now and then also bounds the inputs that queue in pinned memory.
        if step % STEPS_BETWEEN_CHECKS == 0 and not losses["loss"].isfinite().any():
            break
    means = {name: torch.stack(values).mean(0).tolist() for name, values in history.items()}
    return [{name: values[member] for name, values in means.items()} for member in range(len(seeds))]


def train_together(
    trials: Sequence[Trial],
    data: TrainingData,
    folders: Sequence[TrialFolder],
    *,
    device: torch.device,
    graphs: bool = False,
    report_every: float = math.inf,
) -> Iterator[tuple[Trial, int, dict[str, float] | Exception]]:
    """Train the epochs that each folder lacks. Each is yielded, with its metrics, once it is stored.

    A seed that fails by itself yields its error, with epoch 0 if it could not start, and the others go on.
    The seeds that are behind train first, and the rest join them as they catch up. `report_every` is as in `train`.
    """
    if graphs and device.type != "cuda":
        raise ValueError(f"CUDA graphs need a GPU, and the device is {device}")
    if len({replace(trial, seed=0, epochs=0, stages=(), teachers=(), stored_id=None) for trial in trials}) > 1:
        raise ValueError("only the seeds of one configuration can be trained together")
    if not all(map(can_train_together, trials)):
        raise ValueError(f"the seeds of {trials[0].group} cannot be trained together")
    learners = []
    for trial, folder in zip(trials, folders, strict=True):
        try:
            learners.append(Learner(trial, data, folder, device))
        except Exception as error:
            yield trial, 0, error
    learners = [learner for learner in learners if learner.finished < learner.trial.epochs]
    if not learners:
        return

    model = learners[0].model
    settings = trials[0].configuration.train
    split = learners[0].splits["train"]
    assert settings and isinstance(model, Packable)
    pack = model.pack(split, settings.batch_size)
    stacked_for = None
    while learners:
        began = time.perf_counter()
        epoch = min(learner.finished for learner in learners) + 1
        members = [learner for learner in learners if learner.finished < epoch]
        rate = settings.rate_in(epoch)
        optimisers = [learner.optimiser for learner in members if learner.optimiser]
        # A graph fixes the rate, as well as the members.
        if stacked_for != (members, rate):
            stacked_for = (members, rate)
            stack = Stack([learner.model for learner in members], [opt.state() for opt in optimisers], settings, rate)
            launch = (Graphed if graphs else eager)(partial(packed_step, pack, stack), device)
        seeds = {learner.trial: seed_of(learner.trial, epoch) for learner in members}
        losses = yield from _train_epoch(pack, launch, split, settings.in_epoch(epoch), seeds, RecentLoss(report_every))
        seconds = (time.perf_counter() - began) / len(members)
        for member, (learner, optimiser) in enumerate(zip(members, optimisers, strict=True)):
            learner.model.load_state_dict(stack.weights_of(member))
            optimiser.load({key: view.clone() for key, view in stack.state_of(member).items()})
            result: dict[str, float] | Exception
            try:
                result = learner.finish_epoch(losses[member], seconds)
            except Exception as error:
                result = error
            if isinstance(result, Exception) or epoch == learner.trial.epochs:
                learners.remove(learner)
            yield learner.trial, epoch, result
