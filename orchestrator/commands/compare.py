"""`treesweep compare`: whether the difference between two rows, or files of trees, is real, and where it lies."""

import json
import re
from argparse import Namespace
from pathlib import Path

from data_pipelines.errors import InputError
from orchestrator.commands.output_file import write_output
from orchestrator.console import say
from orchestrator.reports.comparisons import ComparisonReport
from orchestrator.reports.formats import as_csv
from orchestrator.results.compare import compare
from orchestrator.results.examples import GoldSpan
from orchestrator.store.locations import location_of


def _check_not_compared(file: Path, sides: list[str]) -> None:
    if file.exists() and any(Path(side).exists() and file.samefile(side) for side in sides):
        raise InputError(f"--csv {file}: it is one of the files that are compared. Name another")


def run(arguments: Namespace) -> int:
    *others, second = arguments.second
    if len(others) > 1:
        raise InputError("expected: treesweep compare SWEEP_DIR A [OTHER_SWEEP_DIR] B")
    other = location_of(others[0]) if others else None
    file = arguments.csv
    if file:
        _check_not_compared(file, [arguments.first, second])
    examples = bool(file or arguments.examples)
    comparison = compare(
        location_of(arguments.sweep), arguments.first, second, arguments.modality, other=other, examples=examples
    )
    print(
        json.dumps(comparison.as_dict(), indent=2) + "\n" if arguments.json else ComparisonReport(**vars(comparison)),
        end="",
    )
    if comparison.examples:
        file = file or Path(re.sub(r"[^\w.+-]", "_", f"{Path(arguments.first).name}-vs-{Path(second).name}.csv"))
        spans = as_csv([span._asdict() for span in comparison.examples.spans], GoldSpan._fields)
        file = write_output(file, spans.encode(), is_named=bool(arguments.csv))
        say(f"Every gold span, with the share of each side's seeds that find it: {file}")
    return 0
