"""From settings to trials."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from data_pipelines.files import digest
from models.config import Settings
from orchestrator.spec.settings import Configuration, Spec


def _chosen(settings: Settings) -> dict[str, Any]:
    """What differs from the defaults, so that a setting added in a later release leaves ids as they are."""
    fields = type(settings).model_fields
    return {key: value for key, value in settings.model_dump(mode="json").items() if value != fields[key].default}


@dataclass(frozen=True)
class Trial:
    configuration: Configuration
    seed: int
    epochs: int
    data: str
    word_vectors: str | None
    """Like `data`, a fingerprint; None for a model that uses none."""

    @cached_property
    def id(self) -> str:
        """A hash of all that decides what each epoch learns. Names and the number of epochs do not."""
        model, train = self.configuration.model, self.configuration.train
        identity = {
            "family": self.configuration.family,
            "revision": model.revision,
            "model": _chosen(model),
            "train": train and _chosen(train),
            "seed": self.seed,
            "data": self.data,
            "word_vectors": self.word_vectors,
        }
        return digest(identity)

    @property
    def label(self) -> str:
        return f"{self.configuration.name} seed {self.seed}"


Plan = dict[str, list[Trial]]
"""The trials of each configuration, by its name."""


def make_plan(spec: Spec, *, data: str, word_vectors: str | None) -> Plan:
    return {
        configuration.name: [
            Trial(
                configuration,
                seed,
                spec.settings.epochs if configuration.train else 1,
                data,
                word_vectors if configuration.model.uses_word_vectors else None,
            )
            for seed in range(1, spec.settings.seeds + 1)
        ]
        for configuration in spec.configurations
    }
