"""`treesweep parse`: parse new sentences with a selected checkpoint."""

import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

import torch

from data_pipelines.files import decode_lines, read_lines
from data_pipelines.sentences import check_length
from data_pipelines.trees import format_labelled, format_trees
from orchestrator.places import location_of
from orchestrator.selected import load_selected


def run(arguments: Namespace) -> int:
    selected = load_selected(location_of(arguments.sweep), arguments.config, arguments.seed)
    grammar = selected.grammar() if arguments.labelled else None
    if arguments.file in (None, Path("-")):
        source, lines = "standard input", decode_lines(sys.stdin.buffer.read(), "standard input")
    else:
        source, lines = str(arguments.file), read_lines(arguments.file)
    if not arguments.tokenized:  # as the training data was
        module = import_module("data_pipelines.partit.tokens" if selected.data.objects else "data_pipelines.tokenise")
        lines = [" ".join(module.tokenise(line)) for line in lines]
    for number, line in enumerate(lines, start=1):
        check_length(line.split(), f"{source}, line {number}")
    captions = [line for line in lines if line.strip()]
    sentences = selected.vocabulary.encode(captions)
    with torch.no_grad():
        if grammar:
            trees = iter(list(map(format_labelled, map(str.split, captions), grammar.labelled(sentences))))
        else:
            trees = iter(format_trees(captions, selected.parser.parse(sentences)))
    # A blank line stays blank, so that line numbers match.
    sys.stdout.writelines(f"{next(trees) if line.strip() else ''}\n" for line in lines)
    return 0
