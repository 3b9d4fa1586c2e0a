"""The rows of a series: one table over several sweeps, with a column for each data set and a line for each size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from data_pipelines.errors import InputError
from orchestrator.results.rows import Numbers, summarise
from orchestrator.store.layout import Store
from orchestrator.store.series_record import SeriesRecord, read_series
from orchestrator.store.sweep_record import SweepRecord, TableRecord, read_record

BASELINE = "(baseline)"
MEAN = "mean"
MEASURES = ("f1", "sentence_f1")


class ScoredPart(NamedTuple):
    data: str
    record: SweepRecord
    table: TableRecord


class Column(NamedTuple):
    data: str
    test_set: str | None = None
    """The name of another test set, on which that data's parsers are scored."""

    @property
    def heading(self) -> str:
        return f"{self.data} on {self.test_set}" if self.test_set else self.data

    def metric(self, measure: str) -> str:
        """Name one of its numbers, as `results.csv` and MLflow do."""
        return f"{self.heading.replace(' ', '_')}_{measure}"

    def in_its_sweep(self, measure: str) -> str:
        return f"on_{self.test_set}_{measure}" if self.test_set else measure


@dataclass(frozen=True)
class SeriesRow:
    name: str
    marks: Sequence[str]
    step: int
    """Which of the sample sizes it is of, from the smallest."""
    seeds: int
    numbers: Numbers


@dataclass(frozen=True)
class Series:
    name: str
    store: Store
    record: SeriesRecord
    parts: Mapping[str, Sequence[ScoredPart]]
    """Each data set's sweeps, from the smallest sample to the largest."""

    @property
    def steps(self) -> int:
        """The number of sample sizes."""
        return len(next(iter(self.parts.values())))

    @property
    def every_part(self) -> list[ScoredPart]:
        return [part for parts in self.parts.values() for part in parts]

    @property
    def columns(self) -> list[Column]:
        own = list(map(Column, self.parts))
        others = (Column(part.data, name) for part in self.every_part for name in part.table.baselines if name)
        return [*own, *([Column(MEAN)] if len(own) > 1 else []), *dict.fromkeys(others)]

    def _with_mean(self, numbers: dict[str, float]) -> dict[str, float]:
        """Add the mean over the data sets, if each of them has the figure."""
        for measure in MEASURES if len(self.parts) > 1 else ():
            names = [Column(data).metric(measure) for data in self.parts]
            if numbers.keys() >= set(names):
                numbers[Column(MEAN).metric(measure)] = fmean(numbers[name] for name in names)
        return numbers

    def _row(self, name: str, step: int) -> SeriesRow:
        tables = {data: parts[step].table for data, parts in self.parts.items()}
        rows = {data: table.rows[name] for data, table in tables.items() if name in table.rows}
        by_seed: dict[int, dict[str, float]] = {}
        for column in (column for column in self.columns if column.data in rows):
            for seed, numbers in rows[column.data].by_seed.items():
                known = (measure for measure in MEASURES if column.in_its_sweep(measure) in numbers)
                found = {column.metric(measure): numbers[column.in_its_sweep(measure)] for measure in known}
                by_seed.setdefault(seed, {}).update(found)
        summary = summarise(map(self._with_mean, by_seed.values()))
        for data, row in rows.items():
            summary[Column(data).metric("sentences")] = tables[data].sentences
            summary[Column(data).metric("steps")] = row.steps
            if row.self_f1 is not None:
                summary[Column(data).metric("self_f1")] = row.self_f1
        marks = list(dict.fromkeys(mark for row in rows.values() for mark in row.marks))
        return SeriesRow(name, marks, step, min((row.seeds for row in rows.values()), default=0), summary)

    def _baseline(self, step: int) -> SeriesRow:
        numbers = {
            Column(data).metric("sentences"): float(parts[step].table.sentences) for data, parts in self.parts.items()
        }
        for column in (column for column in self.columns if column.data in self.parts):
            if baseline := self.parts[column.data][step].table.baselines.get(column.test_set or ""):
                numbers[column.metric("f1")] = baseline.f1
        return SeriesRow(BASELINE, (), step, 0, self._with_mean(numbers))

    def rows(self) -> Iterator[SeriesRow]:
        """Yield each configuration at each size, and last the strongest baseline of each column."""
        for name in dict.fromkeys(name for part in self.every_part for name in part.table.rows):
            yield from (self._row(name, step) for step in range(self.steps))
        if any(part.table.baselines for part in self.every_part):
            yield from map(self._baseline, range(self.steps))


def series_of(store: Store, name: str, record: SeriesRecord) -> Series:
    """Read the figures that the series' sweeps have now."""
    parts: dict[str, list[ScoredPart]] = {}
    for part in record.parts:
        folder = store.sweep(part.sweep)
        stored = read_record(folder)
        if not stored.table or stored.data.fingerprint != part.fingerprint:
            raise InputError(f"{folder}: no longer the sweep of {name} on {part.data}. Run the command of {name} again")
        parts.setdefault(part.data, []).append(ScoredPart(part.data, stored, stored.table))
    return Series(name, store, record, parts)


def load_series(store: Store, name: str) -> Series:
    return series_of(store, name, read_series(store.sweep(name)))
