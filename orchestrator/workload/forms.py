"""The forms in which a trial can train: alone on a CPU or a GPU, or packed with other seeds."""

from typing import Literal

from orchestrator.spec.plan import Trial

Form = Literal["cpu", "gpu", "packed", "graphs"]
PACKED_FORMS: tuple[Form, ...] = ("packed", "graphs")
MOST_TOGETHER = 10


def can_train_together(trial: Trial) -> bool:
    model = trial.configuration.model
    settings = trial.configuration.train
    if not model.trains_together or settings is None:
        return False
    # A pack has one training set, and each seed of a control has its own.
    return (
        settings.optimiser == "adam"
        and not (settings.similar or settings.least_steps or settings.steps)
        and settings.images == "real"
    )
