"""The arrays that trials train on and parse."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from data_pipelines.controls import with_images
from data_pipelines.corpus import Split
from data_pipelines.pixels import Pixels
from models.config import Inputs
from orchestrator.spec.plan import Trial, seed_of


@dataclass(frozen=True)
class TrainingData:
    splits: Mapping[str, Split]
    inputs: Inputs
    pixels: Mapping[int, Pixels] = field(default_factory=dict)
    """The decoded part images, by the length of their side."""

    def split_for(self, trial: Trial, name: str) -> Split:
        split = self.splits[name].of_categories(trial.train_on if name == "train" else trial.test_on)
        side = trial.configuration.model.part_side
        split = replace(split, pixels=self.pixels[side]) if side and split.objects else split
        settings = trial.configuration.train
        return with_images(split, settings.images, seed_of(trial, "images")) if settings and name == "train" else split
