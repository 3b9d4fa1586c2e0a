"""`treesweep sample`: draw sentences from a selected grammar."""

from argparse import Namespace

import torch

from data_pipelines.errors import InputError
from data_pipelines.sentences import MAX_WORDS
from data_pipelines.trees import format_labelled
from orchestrator.parsers.loading import load_selected
from orchestrator.store.locations import location_of

_ATTEMPTS = 100


def run(arguments: Namespace) -> int:
    if arguments.count < 1:
        raise InputError(f"--count {arguments.count}: expected 1 or more")
    selected = load_selected(location_of(arguments.sweep), arguments.config, arguments.seed)
    grammar = selected.grammar()
    torch.manual_seed(arguments.draw % 2**32)
    for _ in range(arguments.count):
        attempts = (grammar.generate(max_length=MAX_WORDS) for _ in range(_ATTEMPTS))
        drawn = next(filter(None, attempts), None)
        if not drawn:
            raise InputError(f"{selected.name}: {_ATTEMPTS} sentences in a row grew past {MAX_WORDS} words")
        words, nodes = drawn
        print(format_labelled(words, nodes) if arguments.labelled else " ".join(words))
    return 0
