"""`treesweep sample`: draw sentences from a selected grammar."""

from argparse import Namespace

import torch

from data_pipelines.errors import InputError
from data_pipelines.sentences import MAX_WORDS
from data_pipelines.trees import format_labelled
from orchestrator.parsers.loading import load_selected
from orchestrator.parsers.parsing import draw_sentences
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    if arguments.count < 1:
        raise InputError(f"--count {arguments.count}: expected 1 or more")
    selected = load_selected(location_of(arguments.sweep), arguments.config, arguments.seed)
    torch.manual_seed(arguments.draw % 2**32)
    drawn = list(draw_sentences(selected, arguments.count, max_length=MAX_WORDS))
    for words, nodes in drawn:
        print(format_labelled(words, nodes) if arguments.labelled else " ".join(words))
    if len(drawn) < arguments.count:
        raise InputError(f"{selected.name}: its sentences keep growing past {MAX_WORDS} words")
    return 0
