"""`treesweep parse`: parse new sentences with a selected checkpoint, or with the votes of several."""

import sys
from argparse import Namespace
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.files import decode_lines, read_lines
from data_pipelines.trees import format_labelled, format_tree
from orchestrator.parsers.loading import load_selected
from orchestrator.parsers.parsing import find_labelled, find_spans, split_words
from orchestrator.store.locations import location_of


def run(arguments: Namespace) -> int:
    if arguments.labelled and arguments.ensemble:
        raise InputError("--labelled cannot go with --ensemble: its members vote on spans, and share no labels")
    folder = location_of(arguments.sweep)
    selected = load_selected(folder, arguments.config, arguments.seed, ensemble=arguments.ensemble)
    if arguments.labelled:
        selected.grammar()  # refused before any input is waited for
    if arguments.file in (None, Path("-")):
        source, lines = "standard input", decode_lines(sys.stdin.buffer.read(), "standard input")
    elif " " in str(arguments.file) and not arguments.file.exists():
        remedy = "To parse a sentence, pipe it in: echo ... | treesweep parse ..."
        raise InputError(f"{arguments.file}: no such file. {remedy}")
    else:
        source, lines = str(arguments.file), read_lines(arguments.file)
    sentences = split_words(selected, lines, tokenized=arguments.tokenized, unit=f"{source}, line")
    if arguments.labelled:
        trees = map(format_labelled, sentences, find_labelled(selected, sentences))
    else:
        trees = map(format_tree, sentences, find_spans(selected, sentences))
    sys.stdout.writelines(f"{tree}\n" for tree in trees)
    return 0
