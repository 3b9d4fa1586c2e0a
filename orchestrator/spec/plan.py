"""Turn a sweep's settings into trials."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from data_pipelines.sources.partit.categories import count_part_types
from data_pipelines.storage.files import digest
from data_pipelines.text.text_input import TextInput
from models.config import Inputs, Settings
from models.registry import is_outside
from models.teacher import Teacher
from orchestrator.spec.settings import Configuration, Spec
from orchestrator.spec.teachers import FileTeacher, HighTeacher


def _non_defaults(settings: Settings) -> dict[str, Any]:
    """Return the settings that differ from their defaults, so that a new setting changes no id."""
    fields = type(settings).model_fields
    return {
        key: value
        for key, value in settings.model_dump(mode="json").items()
        if getattr(settings, key) != fields[key].default
    }


class Teaching(NamedTuple):
    """A teacher of one trial, with what it reads."""

    teacher: Teacher
    stages: tuple["Trial", ...] = ()
    file: str | None = None
    """The fingerprint of its file of trees."""

    def members(self) -> str | list[list[Any]]:
        return self.file or [
            [stage.id, stage.epochs, stage.configuration.model.language_output] for stage in self.stages
        ]


@dataclass(frozen=True)
class Trial:
    configuration: Configuration
    seed: int
    epochs: int
    data: str
    word_vectors: str | None
    """The fingerprint of the word vectors, or None for a model that uses none."""
    corpus_text: TextInput = field(default=TextInput(), compare=False)
    """What the data set decides of how text is read."""
    category: str | None = None
    """The category that the trial trains and predicts on, where a configuration has a trial for each."""
    stages: tuple["Trial", ...] = ()
    """The trials whose last epoch it needs: those that it starts from, and those that teach it."""
    teachers: tuple[Teaching, ...] = ()
    stored_id: str | None = field(default=None, compare=False)
    """The id under which the store has it, if that is not the hash of its `identity`."""

    @cached_property
    def text(self) -> TextInput:
        return self.configuration.text_input(self.corpus_text)

    @property
    def text_model(self) -> str | None:
        """The identity of the language model whose features it trains on."""
        encoder = self.corpus_text.encoder
        return encoder.identity if encoder and self.configuration.model.uses_text_features else None

    @property
    def starts(self) -> list["Trial"]:
        """The stages whose weights it starts from."""
        taught_by = {stage for teaching in self.teachers for stage in teaching.stages}
        names = self.configuration.staging.start
        return [
            stage
            for stage in self.stages
            if stage not in taught_by or (stage.seed == self.seed and stage.configuration.name.lower() in names)
        ]

    def with_other_decoders(self) -> Iterator["Trial"]:
        """Yield the trials that learn the same weights. Its stages may have had the other decoder too."""
        for model in self.configuration.model.with_other_decoders():
            other = replace(self, configuration=replace(self.configuration, model=model), stored_id=None)
            yield other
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
        return self.stored_id or digest(self.identity)

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides what each epoch learns. Names and the number of epochs do not."""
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
            later = {key for kind in type(model).__mro__ for key in getattr(kind, "later_settings", ())}
            unused = later - identity["model"].keys()
            given = model.as_trained().model_dump(mode="json", exclude_unset=True, exclude=unused)
            identity |= {"revision": None, "model": given}
        return identity | self.context

    @property
    def context(self) -> dict[str, Any]:
        """The part of its identity that only some trials have."""
        staging = self.configuration.staging
        teachers = dict(enumerate(staging.teachers))
        known: dict[str, Any] = {
            "text_model": self.text_model,
            "train_on": self.train_on,
            "test_on": self.test_on,
            "start": [[stage.id, stage.epochs] for stage in self.starts],
            "tokens": staging.tokens if staging.tokens != "all" else None,
            "backwards": self.text.direction == "left",
            "wide_signs": self.text.keeps_wide_signs,
            "teachers": [teaching.members() for teaching in self.teachers],
            "attached_high": [place for place, teacher in teachers.items() if isinstance(teacher, HighTeacher)],
            "teacher_kinds": [[place, teacher.identity()] for place, teacher in teachers.items() if teacher.identity()],
        }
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
    text: TextInput | None = None,
    categories: tuple[str, ...] = (),
    teacher_files: Mapping[str, str] = {},
    as_stored: Callable[[Trial], Trial] = lambda trial: trial,
) -> Plan:
    """Make the trials. `teacher_files` has the fingerprint of each file of trees that teaches a row, by its path.

    `text` is what the data set decides of how text is read. `as_stored` gives a trial the id that its store has it by.
    """
    corpus_text = text or TextInput()

    @cache
    def trial(configuration: Configuration, seed: int, category: str | None) -> Trial:
        model = configuration.model
        category = category if configuration.staging.is_for_each else None
        epochs = (configuration.staging.epochs or spec.settings.epochs) if configuration.train else 1
        vectors = word_vectors if model.uses_word_vectors else None
        by_name = {stage.name.lower(): stage for stage in configuration.stages}

        def teaching(teacher: Teacher) -> Teaching:
            if isinstance(teacher, FileTeacher):
                return Teaching(teacher, file=teacher_files[teacher.path])
            members = (
                trial(by_name[row], member_seed, category)
                for row in teacher.rows
                for member_seed in teacher.seeds(seed, by_name[row].staging.seeds(spec.settings.seeds))
            )
            return Teaching(teacher, tuple(members))

        teachers = tuple(map(teaching, configuration.staging.teachers))
        stages = [trial(by_name[name], seed, category) for name in configuration.staging.start]
        stages += [stage for teacher in teachers for stage in teacher.stages]
        distinct = tuple(dict.fromkeys(stages))
        return as_stored(Trial(configuration, seed, epochs, data, vectors, corpus_text, category, distinct, teachers))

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
