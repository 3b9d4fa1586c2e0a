"""`treesweep prepare`: convert a data set ahead of time."""

import shlex
from argparse import Namespace

from data_pipelines.errors import InputError
from data_pipelines.partit.prepared import holds_only_ours, write_prepared
from data_pipelines.partit.reader import read_partit
from orchestrator.commands.stats import show_statistics
from orchestrator.console import say


def run(arguments: Namespace) -> int:
    out = arguments.out
    if out.exists() and not holds_only_ours(out):
        raise InputError(f"{out}: it exists, and is not a prepared set. Name a new folder")
    say(f"Reading and checking {arguments.source}...")
    source = read_partit(arguments.source)
    write_prepared(source, out)
    show_statistics(source)
    say(f"\nUse it with: treesweep sweep grid=vlg_table2 {shlex.quote(f'data={out}')}")
    return 0
