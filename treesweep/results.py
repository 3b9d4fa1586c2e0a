"""The results of a finished sweep."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from data_pipelines.errors import InputError
from data_pipelines.storage.files import read_lines
from data_pipelines.storage.remote import Location
from orchestrator.store.locations import location_of, open_sweep
from orchestrator.store.series_record import SeriesRecord, is_series, read_series
from orchestrator.store.sweep_record import SweepRecord, check_result_file
from treesweep.parser import Parser, joined

if TYPE_CHECKING:
    import pandas as pd

    from orchestrator.reports.comparisons import ComparisonReport

# Left to guess, pandas would read a configuration named 007 as 7, and one named null as nothing.
_TEXT_COLUMNS = (
    *("config", "category", "modality", "train_on", "selected_epochs", "missing_seeds", "cluster_sizes", "flags"),
    *("convention", "punctuation", "data", "data_fingerprint", "fasttext", "marks"),
)
_QUOTE_FOR_SPREADSHEETS = re.compile(r"^'(?=[-=+@\t\r])")


def _read_table(path: Location) -> "pd.DataFrame":
    import pandas as pd

    try:
        table = pd.read_csv(io.StringIO("\n".join(read_lines(path))), dtype=str, keep_default_na=False)
    except ValueError:
        raise InputError(f"{path}: damaged. `treesweep report` writes it again") from None
    for column in table.columns:
        table[column] = table[column].str.replace(_QUOTE_FOR_SPREADSHEETS, "", regex=True)
        if column not in _TEXT_COLUMNS:
            with suppress(ValueError):
                table[column] = pd.to_numeric(table[column])
    return table


class Results:
    """A sweep's results as they were when they were loaded. `sweep` and `load` give them."""

    folder: Location
    """`OUT/sweeps/NAME`, with the report and the trees."""
    table: "pd.DataFrame"
    """The content of `results.csv`."""
    selection: dict[str, dict[int, int]]
    """The selected epochs: by CONFIG or CONFIG/CATEGORY, then by seed."""
    notes: list[str]
    """The notes under the printed table."""
    failed: dict[str, str]
    """The cause for each trial that failed, by a label such as `original_hi seed 2`."""

    sweeps: dict[str, "Results"]
    """After a command with several data sets or sizes, the results of each, by name. Those have the parsers."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder.resolve()
        record = self._open_series() if is_series(folder) else self._open_sweep(folder)
        for name in ("results.csv", "results.md"):
            check_result_file(folder, record, name)
        self.table = _read_table(folder / "results.csv")
        self.notes = list(record.notes)
        self._printed = read_lines(folder / "results.md")
        if not self.sweeps and any(self.table.get("missing_seeds", ())):
            self.failed = self._find_failed() | self.failed

    def _open_series(self) -> SeriesRecord:
        record = read_series(self.folder)
        self.sweeps = {part.sweep: Results(self.folder.with_name(part.sweep)) for part in record.parts}
        self.selection = {
            f"{name}/{row}": epochs for name, sweep in self.sweeps.items() for row, epochs in sweep.selection.items()
        }
        self.failed = {
            f"{name}: {label}": cause for name, sweep in self.sweeps.items() for label, cause in sweep.failed.items()
        }
        return record

    def _open_sweep(self, folder: Location) -> SweepRecord:
        self._store, self._record = open_sweep(folder)
        self.sweeps = {}
        selected = self._record.selected
        self.selection = {name: {seed: seeds[seed].epoch for seed in seeds} for name, seeds in selected.items()}
        self.failed = {}
        for label, trial in self._record.failed_in_search.items():
            self.failed[label] = self._store.trial(trial).failure() or "it did not finish"
        return self._record

    def _find_failed(self) -> dict[str, str]:
        from orchestrator.store.trial_lists import read_trial_lists

        listed = read_trial_lists(self._store)[self.folder.name]
        failed = {}
        finished = {f"{name} seed {seed}" for name, seeds in self.selection.items() for seed in seeds}
        for entry in (entry for entry in listed.entries if entry.is_row and entry.label not in finished):
            # Otherwise the list is that of a later run, and the trial may be yet to start.
            cause = self._store.trial(entry.trial).failure()
            if cause or listed.results_written:
                failed[entry.label] = cause or "it did not finish"
        return failed

    def parser(self, config: str | Sequence[str], *, seed: int | None = None, ensemble: bool = False) -> Parser:
        """Load a selected checkpoint or an ensemble, as `load_parser` does."""
        from orchestrator.parsers.loading import select

        if self.sweeps:
            raise InputError(f"{self.folder.name} is several sweeps. Take one from `sweeps`: {', '.join(self.sweeps)}")
        return Parser(select(self._store, self._record, joined(config), seed, ensemble=ensemble))

    def compare(
        self,
        first: str,
        second: str,
        *,
        modality: str | None = None,
        other: "Results | None" = None,
        examples: bool = False,
    ) -> "ComparisonReport":
        """Compare two rows or files of trees, as `treesweep compare` does. With `other`, the second is its row."""
        from orchestrator.reports.comparisons import ComparisonReport
        from orchestrator.results.compare import compare

        comparison = compare(
            self.folder, first, second, modality, other=other.folder if other else None, examples=examples
        )
        return ComparisonReport(**vars(comparison))

    def __repr__(self) -> str:
        failed = f", {len(self.failed)} failed" if self.failed else ""
        return f"<Results: {self.folder}, {sum(map(len, self.selection.values()))} trials finished{failed}>"

    def _repr_markdown_(self) -> str:
        return str(self)

    def __str__(self) -> str:
        """The printed tables in Markdown, with the paper's rows and the notes."""
        failures = [f"    {label}: {cause}" for label, cause in self.failed.items()]
        return "\n".join([*self._printed, *(["", "Failed:", "", *failures] if failures else [])])


def load(folder: str | os.PathLike[str]) -> Results:
    """Load the results of a finished sweep, from a folder such as `runs/sweeps/table5`, or from its URI."""
    return Results(location_of(os.fspath(folder)))
