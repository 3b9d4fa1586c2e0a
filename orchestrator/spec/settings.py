"""The typed settings of a sweep."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainSerializer,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from data_pipelines.features.controls import ImageKind
from data_pipelines.features.text_encoder import BERT
from data_pipelines.storage.remote import Location, locate
from data_pipelines.text.punctuation import Tokens
from data_pipelines.text.text_input import TextInput
from models.config import Ability, ModelConfig, SelectionRule, Settings, TrainSettings
from orchestrator.spec.conventions import COMMONEST, Convention, Punctuation
from orchestrator.spec.teachers import FileTeacher, Teachers

# Selection compares every two checkpoints of a configuration.
MAX_CHECKPOINTS = 5000
MAX_SAMPLES = 500
_OTHER_COLUMNS = ("config", "seeds", "epochs", "flags", "convention", "punctuation", "data", "fasttext", "perplexity")


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,149}", name):
        raise ValueError("a name becomes a folder, so use up to 150 letters, digits and the signs _ . + -")
    return name


def _location(value: object) -> Location:
    if not isinstance(value, str | Location):
        raise ValueError("expected a path, or a URI such as s3://BUCKET/FOLDER")
    return locate(value)


def _comma_separated(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _names(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
        return value
    names = (part.strip().lower() for part in parts)
    return list(dict.fromkeys(name for name in names if name not in ("", "null", "none")))


def _categories(value: object) -> object:
    return _names(value.replace("+", ",")) if isinstance(value, str) else _names(value)


def _labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    for label in labels:
        if not re.fullmatch(r"[a-z]{1,12}", label) or label in _OTHER_COLUMNS:
            raise ValueError(f"{label!r} cannot name a column: expected labels of phrases, such as NP,SBAR")
    return tuple(map(str.upper, labels))


_Location = Annotated[Location, PlainValidator(_location), PlainSerializer(str, when_used="json")]
_Labels = Annotated[tuple[str, ...], BeforeValidator(_names), AfterValidator(_labels), Field(max_length=30)]
_Text = Annotated[str, Field(min_length=1)]


class SelectionSettings(Settings):
    by: SelectionRule | None = None
    """How each seed's epoch is chosen, on dev. By default it is by likelihood for PCFGs of sentences and ON-LSTM, and
    else by agreement. A model with no likelihood is never selected by it."""
    window: NonNegativeInt | None = None
    """The most by which the selected epochs of a configuration may differ. Giving it selects by agreement."""

    def rule_for(self, model: ModelConfig) -> SelectionRule:
        return self.by or (model.default_selection if self.window is None else "agreement")


class ScoringSettings(Settings):
    convention: Convention = "vgnsl"
    """`vgnsl` counts the span of the whole sentence, and `pcfg` drops it."""
    punctuation: Punctuation = "keep"
    """Whether punctuation is scored. `drop` knows it by its characters, and `kim` by its gold tags."""
    labels: _Labels = (COMMONEST,)
    """The labels whose recall the table shows. `commonest` stands for the four that the test gold has most often."""
    short: PositiveInt | None = None
    """Also give the F1 of the sentences that have at most so many scored tokens."""
    items: Literal["all", "release"] = "all"
    """Which objects are scored: `release` drops those that VLGrammar's release does."""


class ConsensusSettings(Settings):
    of: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    """Patterns for the rows that vote in one more row, named `consensus`."""
    within: NonNegativeFloat | None = None
    """The most by which a voter's dev self-F1 may be under the best of its family."""


class SearchSettings(Settings):
    budget: PositiveInt | None = None
    """The most epochs to train, over all configurations and seeds. Stages and rows that do not compete are extra."""
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] | None = None
    """The number of draws from the distributions; by default, as many as the budget allows. More begin with the same
    ones."""
    first_epochs: PositiveInt = 1
    """The epochs of the first rung, after which the configurations are first ranked."""
    reduction: Annotated[int, Field(ge=2)] = 3
    """After each rung, one configuration in so many goes on, to so many times the epochs."""
    seed: NonNegativeInt = 1
    """The seed of the draws."""
    stop: bool = True
    """Whether to stop samples early. If not, every sample is trained in full and has a row, as in a grid."""


class AnalysisRow(Settings):
    """Configurations, by name, that an analysis sets against each other."""

    name: str
    variants: Annotated[tuple[str, ...], BeforeValidator(_comma_separated), Field(min_length=1)]
    reference: str
    second: str | None = None
    """The reference again, with another `seed_set`."""
    without_outlier: bool = False

    def configurations(self) -> list[str]:
        return [*self.variants, self.reference, *filter(None, [self.second])]


class PublishedRows(Settings):
    source: str = ""
    convention: Convention = "vgnsl"
    rows: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...] = ()


class AnalysisSettings(Settings):
    kind: Literal["agreement", "concreteness", "replacement"] | None = None
    """The analysis of Kojima et al. (2020) to run: that of their Table 2, 3 or 4."""
    columns: tuple[str, ...] = ()
    """A heading for each variant of a row."""
    rows: tuple[AnalysisRow, ...] = ()
    """In a grid file, the configurations that each row of the analysis sets against each other."""
    word_sets: Annotated[
        tuple[Annotated[int, Field(ge=2, le=10_000)], ...], BeforeValidator(_comma_separated), Field(min_length=1)
    ] = (100, 1000)
    """How many of the commonest words are correlated."""
    paper: PublishedRows = PublishedRows()
    """In a grid file, the published figures to show beside the analysis."""

    @model_validator(mode="after")
    def _rows_fit_columns(self) -> Self:
        if self.kind and (not self.rows or any(len(row.variants) != len(self.columns) for row in self.rows)):
            raise ValueError("it needs rows, each with as many variants as there are columns")
        return self


class SweepSettings(Settings):
    name: Annotated[str, AfterValidator(check_name)]
    """The results go to `OUT/sweeps/NAME`, and replace those of the last sweep of that name. By default it is the
    grid's."""
    description: str = ""
    """A line for the top of the report."""
    protocol: Literal["field"] | None = None
    """`field` sets the protocol of recent papers: no punctuation, selection by dev likelihood, and their columns."""
    data: _Location | None = None
    """A data folder, or its URI. Several give [one table](../paper.md). With none, the data is generated."""
    generate: Literal["captions", "partit", "ambiguous"] = "captions"
    """What to generate if there is no `data`."""
    out: _Location = Path("runs")
    """The store: a folder or a bucket's URI. `$TREESWEEP_OUT` changes the default."""
    seeds: PositiveInt = 5
    """Each configuration is trained with seeds 1 to N. Under selection by agreement, one seed gets its last epoch."""
    epochs: PositiveInt = 30
    """More epochs extend the stored trials, and fewer select among their first epochs."""
    only: Annotated[tuple[str, ...], BeforeValidator(_comma_separated)] = ()
    """Patterns for the configurations to keep, as in `only='original*,1_mhi_*'`. One that starts with `-`
    leaves its matches out, as in `only='-*_no_punct'`."""
    images: Annotated[tuple[ImageKind, ...], BeforeValidator(_names)] = ()
    """The kinds of image to train on, as controls. Each grounded configuration gets a row for each kind."""
    trees: Annotated[tuple[_Text, ...], BeforeValidator(_comma_separated)] = ()
    """Other programs' test trees, each as NAME=FILES."""
    fasttext: _Location | None = None
    """A `.bin` or `.vec` file of word vectors. By default they come from the data folder, or are trained on it."""
    norms: Annotated[tuple[_Location, ...], BeforeValidator(_comma_separated)] = ()
    """Files of human ratings of concreteness, for `grid=table3`."""
    text_model: _Text = BERT
    """The frozen language model, for the models that read one: a name on Hugging Face, or a folder with safetensors
    weights."""
    report: Annotated[tuple[Ability, ...], BeforeValidator(_names), Field(min_length=1)] = get_args(Ability)
    """The abilities that get a table in a sweep over objects."""
    show: Annotated[tuple[str, ...], BeforeValidator(_comma_separated), Field(max_length=20)] = ()
    """The test objects whose trees are drawn; by default, one of each category."""
    latex_columns: Annotated[tuple[_Text, ...], BeforeValidator(_comma_separated)] = ()
    """The columns of `results.tex`, by their headings, as in `NP,F1,self-F1`. By default it has them all."""
    address: _Text | None = None
    """A running Ray cluster, as `auto` or `HOST:PORT`. The default is `$RAY_ADDRESS`, or else a new local Ray."""
    tracking_uri: _Text | None = None
    """An MLflow server or database. The default is `$TREESWEEP_TRACKING_URI`, or else SQLite in the store."""
    experiment: _Text | None = None
    """The name of MLflow's experiment. By default it is the sweep's, and on Databricks `/Shared/treesweep-NAME`."""
    cpus: PositiveInt | None = None
    """The number of CPUs for a local Ray; by default, all of them."""
    cpus_per_trial: PositiveInt = 1
    """The CPUs that a trial takes, which is also its number of threads."""
    gpus_per_trial: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of a GPU that every trial takes; 0 keeps them on CPUs. By default, each model's family decides."""
    together: Literal["eager", "graphs"] | None = None
    """Train a configuration's seeds as one batch of models, and with `graphs` as CUDA graphs."""
    memory: PositiveFloat = 2
    """The gigabytes of image features that a node may hold in memory. A larger set is streamed from disk."""
    prune: bool = False
    """Whether to remove the weights of a configuration's unselected epochs as soon as it ends."""
    node_wait: NonNegativeFloat = 30
    """The minutes for which a sweep waits while its cluster has no node that fits a trial."""
    selection: SelectionSettings = SelectionSettings()
    scoring: ScoringSettings = ScoringSettings()
    consensus: ConsensusSettings = ConsensusSettings()
    search: SearchSettings = SearchSettings()
    analysis: AnalysisSettings = AnalysisSettings()

    @model_validator(mode="after")
    def _selection_fits_in_memory(self) -> Self:
        if self.seeds * self.epochs > MAX_CHECKPOINTS:
            raise ValueError(f"seeds x epochs is over the limit of {MAX_CHECKPOINTS:,} checkpoints for a configuration")
        return self


class Paper(Settings):
    """Published figures, to show beside ours."""

    source: str
    convention: Convention
    punctuation: Punctuation = "keep"
    columns: tuple[str, ...]
    rows: dict[str, tuple[Annotated[float | None, BeforeValidator(lambda cell: None if cell == "-" else cell)], ...]]

    @model_validator(mode="after")
    def _rows_fit_columns(self) -> Self:
        for name, row in self.rows.items():
            if len(row) != len(self.columns):
                raise ValueError(f"paper.rows.{name} has {len(row)} figures for {len(self.columns)} columns")
        return self

    def figures(self, name: str) -> dict[str, float]:
        cells = zip(self.columns, self.rows.get(name, ()), strict=False)
        return {column: figure for column, figure in cells if figure is not None}


class Staging(Settings):
    """What a configuration trains on, from what, and for how long."""

    train_on: Annotated[
        tuple[str, ...], BeforeValidator(_categories), AfterValidator(lambda names: tuple(sorted(names)))
    ] = ("all",)
    """`each` gives every category a trial of its own. With `all`, or some categories, one trial predicts them all."""
    start: Annotated[tuple[str, ...], BeforeValidator(_names)] = ()
    """The names of the configurations whose last weights a trial starts from."""
    epochs: PositiveInt | None = None
    """The number of epochs for this block; by default, the sweep's. `epochs=` on the command line wins, unless
    the block teaches another."""
    seed_set: PositiveInt = 1
    """Which set of seeds to use: with five seeds, the second set is seeds 6 to 10."""
    tokens: Tokens = "all"
    """With `words`, the model sees no punctuation and one word for all numbers. With `segments`, it also sees
    where punctuation stood. Its trees still have every token."""
    direction: Literal["right", "left", "auto"] = "right"
    """The side to which the language branches. With `left`, the model reads each sentence backwards. `auto` finds the
    side from the training text, and is the edge parser's default."""
    teachers: Teachers = ()
    """What teaches a PCFG: `ROW`, `consensus(ROW+ROW)`, `high(ROW)`, `file(PATH)` or `MODULE:CLASS`."""

    @property
    def earlier(self) -> tuple[str, ...]:
        """The names of all its stages: those that it starts from, and then its teachers."""
        taught_by = (name for teacher in self.teachers for name in teacher.rows)
        return tuple(dict.fromkeys([*self.start, *taught_by]))

    @property
    def teacher_entries(self) -> list[str]:
        """The teachers, as a grid names them."""
        return list(map(str, self.teachers))

    def seeds(self, count: int) -> range:
        return range((self.seed_set - 1) * count + 1, self.seed_set * count + 1)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if not self.train_on or (len(self.train_on) > 1 and {"all", "each"} & set(self.train_on)):
            raise ValueError("train_on is all, each, or categories joined by +, as in chair+table")
        return self

    @property
    def is_for_each(self) -> bool:
        return self.train_on == ("each",)

    @property
    def named_categories(self) -> tuple[str, ...] | None:
        return None if self.train_on[0] in ("all", "each") else self.train_on


@dataclass(frozen=True)
class Configuration:
    """One row of the table."""

    name: str
    family: str
    model: ModelConfig
    train: TrainSettings | None
    staging: Staging = field(default_factory=Staging)
    stages: tuple["Configuration", ...] = ()
    """The configurations that `staging.earlier` names."""

    @property
    def teacher_files(self) -> list[str]:
        """The files of trees that teach this configuration or one of its stages."""
        teachers = (teacher for config in self.with_stages() for teacher in config.staging.teachers)
        return list(dict.fromkeys(teacher.path for teacher in teachers if isinstance(teacher, FileTeacher)))

    def with_stages(self) -> list["Configuration"]:
        return [*dict.fromkeys(earlier for stage in self.stages for earlier in stage.with_stages()), self]

    def text_input(self, of_corpus: TextInput) -> TextInput:
        """Return how this row reads text, given what the data set decides."""
        direction = self.staging.direction
        return replace(
            of_corpus,
            tokens="words" if self.model.reads_only_words and self.staging.tokens == "all" else self.staging.tokens,
            direction=of_corpus.direction if direction == "auto" else direction,
            encoder=of_corpus.encoder if self.model.parses_with_text_features else None,
        )

    @property
    def reads_segments(self) -> bool:
        """Whether it, or a stage, is told where punctuation stood, which the field's protocol hides."""
        return any(config.staging.tokens == "segments" for config in self.with_stages())

    @property
    def uses_outside_text(self) -> bool:
        """Whether it, or a stage, parses with a pretrained language model, which has read more than the data."""
        return any(config.model.parses_with_text_features for config in self.with_stages())

    @property
    def images(self) -> ImageKind:
        """The kind of image: `real`, unless this configuration or one of its stages is trained on another kind."""
        kinds = (config.train.images for config in reversed(self.with_stages()) if config.train)
        return next((kind for kind in kinds if kind != "real"), "real")

    @property
    def is_control(self) -> bool:
        return self.images != "real"


@dataclass(frozen=True)
class Spec:
    settings: SweepSettings
    configurations: tuple[Configuration, ...]
    paper: Paper | None = None
    preset: tuple[str, ...] = ()
    """The settings that the grid changes because the data is generated, as `key=value`."""
    changes: tuple[str, ...] = ()
    """The model and training settings given on the command line, as `key=value`."""
    is_search: bool = False
    """Whether the configurations have still to compete, so that one is left."""
    sentences: int | None = None
    """The size of the sample of training sentences, or None for all of them."""
    command: str = ""
    """The command that asks for it, with no password."""

    def with_stages(self) -> list[Configuration]:
        """The rows, and the configurations that they start from."""
        return list(dict.fromkeys(config for row in self.configurations for config in row.with_stages()))


@dataclass(frozen=True)
class SeriesSpec:
    """The sweeps of one command: one for each data set and each size of sample."""

    name: str
    sweeps: Sequence[tuple[str, Spec]]
    """Each sweep, after the short name of its data set."""
