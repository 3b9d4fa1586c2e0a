"""The released records of results, whose numbers have flat names, and their conversion to and from rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from data_pipelines.brackets import Brackets
from orchestrator.results.extra_trees import ExtraTrees, SelectedEpochs
from orchestrator.results.rows import Numbers, Result, Row, ScoreKey, TrialResult
from orchestrator.selection.outputs import ALL, CAPTIONS, CLUSTERS, WORD_TREES
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration

Choices = SelectedEpochs
_OF_OBJECTS = re.compile(r"(vision|language|clusters|retrieval)_(all|chair|table|bed|bag)_(.+)")


@dataclass(frozen=True)
class SeedOutcome:
    trial: Trial
    epoch: int
    scores: dict[str, float]
    curves: dict[str, dict[int, float]]


@dataclass(frozen=True)
class Outcome:
    configuration: Configuration
    seeds: Sequence[SeedOutcome]
    missing: Sequence[Trial]
    summary: dict[str, float]
    flags: Sequence[str]
    cluster_sizes: Mapping[str, Sequence[Sequence[int]]] = field(default_factory=dict)
    agreement: Mapping[str | None, Sequence[float]] = field(default_factory=dict)
    consensus: Mapping[tuple[str, str], Brackets] = field(default_factory=dict)
    selected_by: str = "agreement"
    agreed: Mapping[Trial, int] = field(default_factory=dict)

    @property
    def epochs(self) -> dict[Trial, int]:
        return {seed.trial: seed.epoch for seed in self.seeds}


@dataclass(frozen=True)
class Guest:
    name: str
    modality: str
    seeds: int
    parses: Mapping[str, Sequence[Brackets]]
    summary: dict[str, float]
    note: str
    voters: Sequence[str] = ()


def rows_of(name: str, summary: Numbers, seeds: Iterable[tuple[int, Numbers]] = ()) -> dict[ScoreKey, Row]:
    """Sort numbers with flat names into rows."""
    by_key: dict[ScoreKey, dict[int | None, dict[str, float]]] = {}
    for seed, numbers in [(None, summary), *seeds]:
        for flat, value in numbers.items():
            match = _OF_OBJECTS.fullmatch(flat)
            output, category, metric = match.groups() if match else (WORD_TREES.name, CAPTIONS, flat)
            by_key.setdefault(ScoreKey(name, output, category), {}).setdefault(seed, {})[metric] = value
    return {
        key: Row(key, {seed: scores for seed, scores in parts.items() if seed is not None}, parts.get(None, {}))
        for key, parts in by_key.items()
    }


def _with_empty_rows(rows: dict[ScoreKey, Row], name: str, outputs: Iterable[str]) -> list[Row]:
    """Add the rows that mark an output as given, and that later steps add their numbers to."""
    keys = (ScoreKey(name, output, category) for output in outputs for category in (ALL, CAPTIONS))
    return [*rows.values(), *(Row(key) for key in keys if key not in rows)]


def as_result(outcome: Outcome) -> Result:
    configuration, name = outcome.configuration, outcome.configuration.name
    rows = rows_of(name, outcome.summary, ((seed.trial.seed, seed.scores) for seed in outcome.seeds))
    for category, sizes in outcome.cluster_sizes.items():
        key = ScoreKey(name, CLUSTERS.name, category)
        rows[key] = replace(rows.get(key, Row(key)), counts={"cluster_sizes": dict(enumerate(sizes))})
    finished = [TrialResult(seed.trial, seed.epoch, seed.curves) for seed in outcome.seeds]
    seeds = len({trial.seed for trial in outcome.epochs} - {trial.seed for trial in outcome.missing})
    all_rows, rest = _with_empty_rows(rows, name, configuration.model.abilities), (outcome.agreement, outcome.consensus)
    result = Result(name, seeds, all_rows, configuration, finished, outcome.missing, outcome.flags, *rest)
    return replace(result, selected_by=outcome.selected_by, agreed=outcome.agreed or outcome.epochs)


def as_results(outcomes: Iterable[Outcome]) -> list[Result]:
    return list(map(as_result, outcomes))


def as_outcome(result: Result) -> Outcome:
    seeds = [
        SeedOutcome(
            done.trial, done.epoch, result.flat_scores(done.trial), {k: dict(v) for k, v in done.curves.items()}
        )
        for done in result.finished
    ]
    sizes = {row.key.category: [*counts.values()] for row in result.rows if (counts := row.counts.get("cluster_sizes"))}
    summary, rest = result.flat_summary(), (result.agreement, result.consensus, result.selected_by, result.agreed)
    return Outcome(result.configuration, seeds, result.missing, summary, result.flags, sizes, *rest)


def as_extra(guest: Guest) -> ExtraTrees:
    rows = _with_empty_rows(rows_of(guest.name, guest.summary), guest.name, [guest.modality])
    return ExtraTrees(guest.name, guest.seeds, rows, guest.modality, guest.parses, guest.note, guest.voters)


def as_guest(extra: ExtraTrees) -> Guest:
    return Guest(extra.name, extra.output, extra.seeds, extra.parses, extra.flat_summary(), extra.note, extra.voters)
