"""Turn a sweep's settings into trials."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from data_pipelines.sources.partit.categories import count_part_types
from data_pipelines.storage.files import digest
from models.config import Inputs, Settings
from models.registry import is_outside
from orchestrator.spec.settings import Configuration, Spec
from orchestrator.spec.teachers import Teacher


def _non_defaults(settings: Settings) -> dict[str, Any]:
    """Return the settings that differ from the defaults, so that one added in a later release changes no id."""
    fields = type(settings).model_fields
    return {key: value for key, value in settings.model_dump(mode="json").items() if value != fields[key].default}


@dataclass(frozen=True)
class Trial:
    configuration: Configuration
    seed: int
    epochs: int
    data: str
    word_vectors: str | None
    """The fingerprint of the word vectors, or None for a model that uses none."""
    text_model: str | None = None
    category: str | None = None
    """The category that the trial trains and predicts on, where a configuration has a trial for each."""
    stages: tuple["Trial", ...] = ()
    """The trials whose last epoch it needs: those that it starts from, and those that teach it."""
    teachers: tuple[tuple["Trial", ...] | str, ...] = ()
    """For each teacher, the stages that vote for its trees, or the fingerprint of its file."""
    has_former_id: bool = field(default=False, compare=False)
    """Whether a store holds it under the id that `ModelConfig.former_identity` gave."""

    @property
    def starts(self) -> list["Trial"]:
        """The stages whose weights it starts from."""
        taught_by = {voter for voters in self.teachers if not isinstance(voters, str) for voter in voters}
        names = self.configuration.staging.start
        return [
            stage
            for stage in self.stages
            if stage not in taught_by or (stage.seed == self.seed and stage.configuration.name.lower() in names)
        ]

    def with_other_decoders(self) -> Iterator["Trial"]:
        """Yield the trials that learn the same weights. Its stages may have had the other decoder too."""
        for model in self.configuration.model.with_other_decoders():
            yield (other := replace(self, configuration=replace(self.configuration, model=model)))
            deep = [[stage, *stage.with_other_decoders()][-1] for stage in self.stages]
            if not self.teachers and deep != list(self.stages):
                yield replace(other, stages=tuple(deep))

    @property
    def train_on(self) -> tuple[str, ...] | None:
        """The categories that the trial trains on, or None for all of them."""
        return self.test_on or self.configuration.staging.named_categories

    @property
    def test_on(self) -> tuple[str, ...] | None:
        return (self.category,) if self.category else None

    @cached_property
    def id(self) -> str:
        """A hash of all that decides what each epoch learns. Names and the number of epochs do not."""
        model = self.configuration.model
        train = self.configuration.train
        identity: dict[str, Any] = {
            "family": self.configuration.family,
            "revision": model.revision,
            "model": _non_defaults(model.as_trained()),
            "train": train and _non_defaults(train),
            "seed": self.seed,
            "data": self.data,
            "word_vectors": self.word_vectors,
        }
        if is_outside(self.configuration.family):
            # Its family holds the hash of its code and revision. A stored trial must keep its id when they are edited,
            # so this has the settings that there were, and takes no account of today's defaults.
            unused = set(model.later_settings) - identity["model"].keys()
            given = model.as_trained().model_dump(mode="json", exclude_unset=True, exclude=unused)
            if self.has_former_id:
                given = model.model_dump(mode="json", include=set(model.former_identity() or ()), exclude=unused)
            identity |= {"revision": None, "model": given}
        return digest(identity | self.context)

    @property
    def context(self) -> dict[str, Any]:
        """The part of its identity that only some trials have."""
        stages = [[stage.id, stage.epochs] for stage in self.starts]
        known: dict[str, Any] = {
            "text_model": self.text_model,
            "train_on": self.train_on,
            "test_on": self.test_on,
            "start": stages,
        }
        tokens = self.configuration.staging.tokens
        teachers = [
            voters
            if isinstance(voters, str)
            else [[voter.id, voter.epochs, voter.configuration.model.language_output] for voter in voters]
            for voters in self.teachers
        ]
        high = [n for n, entry in enumerate(self.configuration.staging.teachers) if Teacher.of(entry).attaches_high]
        known |= {"tokens": tokens if tokens != "all" else None, "teachers": teachers, "attached_high": high}
        return {key: value for key, value in known.items() if value}

    @property
    def group(self) -> str:
        """The name of the trials among whose seeds checkpoints are selected."""
        return self.configuration.name + (f"/{self.category}" if self.category else "")

    @property
    def label(self) -> str:
        return f"{self.group} seed {self.seed}"

    @property
    def depth(self) -> int:
        return max((stage.depth + 1 for stage in self.stages), default=0)


Plan = dict[str, list[Trial]]
"""The trials of each configuration, by its name."""


def inputs_of(trial: Trial, inputs: Inputs) -> Inputs:
    model_inputs = inputs.for_model(trial.configuration.model)
    return replace(model_inputs, part_types=count_part_types(trial.train_on)) if trial.train_on else model_inputs


def with_stages(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials and all the stages that they start from, each once, the earlier stages first."""
    distinct = dict.fromkeys(trials)
    stages = dict.fromkeys(earlier for trial in distinct for earlier in with_stages(trial.stages))
    return sorted(distinct | stages, key=lambda trial: trial.depth)


def make_plan(
    spec: Spec,
    *,
    data: str,
    word_vectors: str | None,
    text_model: str | None = None,
    categories: tuple[str, ...] = (),
    teacher_files: Mapping[str, str] = {},
    stored_settings: Callable[[str], Mapping[str, Any] | None] = lambda trial_id: None,
) -> Plan:
    """Make the trials. `teacher_files` has the fingerprint of each file of trees that teaches a row, by its path.

    `stored_settings` gives the model settings of a stored trial, by which one with a former id is recognised.
    """

    @cache
    def trial(configuration: Configuration, seed: int, category: str | None) -> Trial:
        model = configuration.model
        category = category if configuration.staging.is_for_each else None
        epochs = (configuration.staging.epochs or spec.settings.epochs) if configuration.train else 1
        vectors = word_vectors if model.uses_word_vectors else None
        encoder = text_model if model.uses_text_features else None
        by_name = {stage.name.lower(): stage for stage in configuration.stages}

        def voters(teacher: Teacher) -> tuple[Trial, ...] | str:
            if teacher.file:
                return teacher_files[teacher.file]
            return tuple(
                trial(row, voter, category)
                for row in (by_name[name] for name in teacher.rows)
                for voter in (row.staging.seeds(spec.settings.seeds) if teacher.is_consensus else [seed])
            )

        teachers = tuple(voters(Teacher.of(entry)) for entry in configuration.staging.teachers)
        stages = [trial(by_name[name], seed, category) for name in configuration.staging.start]
        stages += [voter for teacher in teachers if not isinstance(teacher, str) for voter in teacher]
        distinct = tuple(dict.fromkeys(stages))
        planned = Trial(configuration, seed, epochs, data, vectors, encoder, category, distinct, teachers)
        if not (is_outside(configuration.family) and model.former_identity()) or stored_settings(planned.id):
            return planned
        stored = stored_settings((former := replace(planned, has_former_id=True)).id)
        ours = model.model_dump(mode="json")
        return former if stored and all(ours.get(key) == value for key, value in stored.items()) else planned

    return {
        configuration.name: [
            trial(configuration, seed, category)
            for category in (categories if configuration.staging.is_for_each else [None])
            for seed in configuration.staging.seeds(spec.settings.seeds)
        ]
        for configuration in spec.configurations
    }


def seed_of(trial: Trial, purpose: int | str) -> int:
    """Derive a seed for an epoch or another purpose, so that a resumed trial draws what an unbroken one would."""
    return int(digest(trial.seed, purpose), 16) % 2**32
