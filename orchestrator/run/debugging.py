"""`--debug`: train one trial in this process, where `print`, `breakpoint()` and tracebacks work. Nothing is kept."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch

from data_pipelines.corpus import SPLITS
from data_pipelines.features.images import decode_part
from data_pipelines.storage.pixels import Pixels
from models.registry import is_outside, path_of
from orchestrator.console import say
from orchestrator.spec.plan import Trial, with_stages
from orchestrator.store.layout import TrialFolder
from orchestrator.training.loop import MID_EPOCH, prepare_process, train
from orchestrator.workload.workload import TrainingData, Workload

_SECONDS_BETWEEN_LOSSES = 10.0


@dataclass(frozen=True)
class _ScratchFolder(TrialFolder):
    """A trial's folder outside the store, which finds there the stages that are done."""

    done: Mapping[str, TrialFolder]

    def sibling(self, trial_id: str) -> TrialFolder:
        return self.done.get(trial_id) or super().sibling(trial_id)


def trial_to_debug(workload: Workload) -> Trial:
    """Take the first seed of the first row with a model of the user's, or else of the first row that learns."""
    firsts = [trials[0] for trials in workload.plan.values()]
    return max(firsts, key=lambda trial: (is_outside(trial.configuration.family), bool(trial.configuration.train)))


def _training_data(workload: Workload, trials: list[Trial], scratch: Path) -> TrainingData:
    splits = {name: workload.corpus.split(name) for name in SPLITS}
    pixels = {side: Pixels(scratch / f"pixels-{side}.bin", side) for side in workload.part_sides(trials)}
    for side, decoded in pixels.items():
        decoded.write(enumerate(decode_part(content, side) for _, content in workload.source.part_images()))
    return workload.data_of(splits, pixels)


def debug(workload: Workload) -> None:
    settings = workload.spec.settings
    chosen = trial_to_debug(workload)
    stored = {stage: workload.store.trial(stage.id) for stage in with_stages(chosen.stages)}
    done = {
        stage.id: folder
        for stage, folder in stored.items()
        if folder.parser_file(stage.epochs).exists() and workload.is_done(stage)
    }
    trials = [trial for trial in with_stages([chosen]) if trial.id not in done]
    device = torch.device("cuda" if settings.gpus_per_trial else "cpu")
    prepare_process(threads=settings.cpus_per_trial, device=device)
    model = f"{chosen.label} ({path_of(chosen.configuration.family)})"
    say(f"Debugging {model} in this process. Nothing is stored, and only=NAME chooses another row.")
    with tempfile.TemporaryDirectory(prefix="treesweep-") as name:
        data = _training_data(workload, trials, Path(name))
        for trial in trials:
            folder = _ScratchFolder(Path(name) / trial.id, done)
            for epoch, metrics in train(trial, data, folder, device=device, report_every=_SECONDS_BETWEEN_LOSSES):
                when = "recent steps" if epoch == MID_EPOCH else f"epoch {epoch}/{trial.epochs}"
                say(f"{trial.label}: {when}" + "".join(f", {key} {value:.4g}" for key, value in metrics.items()))
