"""`treesweep parse`: parse new sentences with a selected checkpoint."""

import sys
from argparse import Namespace
from pathlib import Path

import torch

from data_pipelines.errors import InputError, unknown
from data_pipelines.files import decode_lines, read_lines
from data_pipelines.sentences import Vocabulary, check_length
from data_pipelines.shards import Shards
from data_pipelines.trees import format_trees
from models.api import Parser
from models.config import Inputs
from models.registry import config_class
from orchestrator.console import say
from orchestrator.results.record import read_record
from orchestrator.store import Store


def _load_selected(folder: Path, name: str, seed: int | None) -> tuple[Parser, Vocabulary]:
    record = read_record(folder)
    store = Store(folder.resolve().parent.parent)
    if not store.exists():
        raise InputError(f"{folder}: its weights are in the store that it was made in; keep it at OUT/sweeps/NAME")
    if name not in record.selected:
        raise InputError(unknown("configuration", name, record.selected))
    if not (seeds := record.selected[name]):
        raise InputError(f"{name}: none of its trials finished")
    seed = min(seeds) if seed is None else seed
    if seed not in seeds:
        raise InputError(f"{name} has no finished seed {seed}. Choose from: {', '.join(map(str, seeds))}")
    trial, epoch = store.trial(seeds[seed].trial), seeds[seed].epoch
    description = trial.description()
    config = config_class(description["family"]).model_validate(description["model"])
    say(f"{name}, seed {seed}, epoch {epoch}; trained on {record.data.name}")
    parser = config.load_parser(trial.parser(epoch), Inputs.of_sizes(**description["inputs"]))
    return parser, Shards(store.data(description["data"])).vocabulary()


def run(arguments: Namespace) -> int:
    parser, vocabulary = _load_selected(arguments.sweep, arguments.config, arguments.seed)
    if arguments.file in (None, Path("-")):
        source, lines = "standard input", decode_lines(sys.stdin.buffer.read(), "standard input")
    else:
        source, lines = str(arguments.file), read_lines(arguments.file)
    if not arguments.tokenized:
        from data_pipelines.tokenise import tokenise

        lines = [" ".join(tokenise(line)) for line in lines]
    for number, line in enumerate(lines, start=1):
        check_length(line.split(), f"{source}, line {number}")
    captions = [line for line in lines if line.strip()]
    with torch.no_grad():
        trees = iter(format_trees(captions, parser.parse(vocabulary.encode(captions))))
    # A blank line stays blank, so that line numbers match.
    sys.stdout.writelines(f"{next(trees) if line.strip() else ''}\n" for line in lines)
    return 0
