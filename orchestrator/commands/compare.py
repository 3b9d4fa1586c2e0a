"""`treesweep compare`: whether the difference between two rows of a sweep is real."""

import json
from argparse import Namespace

from orchestrator.reports.comparisons import ComparisonReport
from orchestrator.results.compare import compare
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    comparison = compare(location_of(arguments.sweep), arguments.first, arguments.second, arguments.modality)
    if arguments.json:
        print(json.dumps(comparison.as_dict(), indent=2))
    else:
        print(ComparisonReport(**vars(comparison)), end="")
    return 0
