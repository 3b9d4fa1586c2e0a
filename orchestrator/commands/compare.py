"""`treesweep compare`: whether the difference between two rows of a sweep is real."""

import json
from argparse import Namespace

from orchestrator.results.verdict import compare
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    verdict = compare(location_of(arguments.sweep), arguments.first, arguments.second, arguments.modality)
    if arguments.json:
        print(json.dumps(verdict.as_dict(), indent=2))
    else:
        print(verdict, end="")
    return 0
