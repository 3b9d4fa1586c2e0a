"""`treesweep parse`: parse new sentences with a selected checkpoint, the votes of several, or an exported parser."""

import io
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import cast

import torch

from data_pipelines.errors import InputError, shorten
from data_pipelines.storage.files import decode_blocks, open_input
from data_pipelines.text.tokenise import import_nltk_lightly
from orchestrator.commands.output_file import write_output
from orchestrator.console import ERROR_PREFIX, INPUT_FAULT, clock, say, warn
from orchestrator.parsers.answers import MAX_CHARACTERS, Answer, Answerer, Line
from orchestrator.parsers.cores import OnCores
from orchestrator.parsers.exporting import exported_folder
from orchestrator.parsers.loading import LoadedParser, load_exported, load_selected
from orchestrator.reports.tree_drawing import trees_as_svg
from orchestrator.scheduling.machine import usable_cpus
from orchestrator.store.locations import location_of

_MOST_DRAWN = 200
_BYTES_FOR_A_CORE = 256 << 10
_SECONDS_BETWEEN_LINES = 10
_NUMBERS_SHOWN = 20


def _load(arguments: Namespace) -> tuple[LoadedParser, Path | None]:
    """Return the parser, and the file to parse. An exported parser takes no CONFIG, so the file comes in its place."""
    folder = location_of(arguments.sweep)
    exported = exported_folder(folder)
    if not exported:
        if not arguments.config:
            raise InputError(f"{folder}: not an exported parser. After a sweep's folder, name a row of its table")
        return load_selected(folder, arguments.config, arguments.seed, ensemble=arguments.ensemble), arguments.file
    if arguments.file or arguments.seed is not None or arguments.ensemble:
        raise InputError(f"{folder} is an exported parser, so it takes no CONFIG, --seed or --ensemble")
    selected = load_exported(exported)
    say(str(selected))
    return selected, arguments.config and Path(arguments.config)


def _blocks(file: Path | None, source: str, size: int) -> Iterator[list[Line]]:
    """Yield the lines that have arrived, up to `size` bytes of them, without waiting for more."""
    if file and " " in str(file) and not file.exists():
        raise InputError(f"{file}: no such file. To parse a sentence, pipe it in: echo ... | treesweep parse ...")
    numbers = count(1)
    with open_input(file) if file else nullcontext(sys.stdin.buffer) as stream:
        chunks = iter(partial(cast(io.BufferedReader, stream).read1, size), b"")
        for texts in decode_blocks(chunks, source, longest=MAX_CHARACTERS + 1):
            yield [Line(next(numbers), text) for text in texts]


class _Output:
    """Prints the trees as they come, with any faults and the progress on standard error."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._began = self._last_progress = time.monotonic()
        self._unknown: list[int] = []
        self.has_faults = False

    def write(self, answers: list[Answer]) -> None:
        for answer in answers:
            if answer.fault:
                say(f"{ERROR_PREFIX}{self._source}, {answer.fault}. It has no tree")
                self.has_faults = True
            if answer.is_mostly_unknown and len(self._unknown) < _NUMBERS_SHOWN:
                self._unknown.append(answer.number)
        print("\n".join(answer.output for answer in answers), flush=True)
        now = time.monotonic()
        if len(answers) > 1 and now - self._last_progress > _SECONDS_BETWEEN_LINES:  # a single line was typed
            self._last_progress = now
            say(f"[{clock(now - self._began)} elapsed] {answers[-1].number:,} lines parsed")

    def warn_of_unknown_words(self) -> None:
        if self._unknown:
            numbers = f"line{'s' * (len(self._unknown) > 1)} {shorten(', '.join(map(str, self._unknown)), 60)}"
            warn(f"{self._source}, {numbers}: most of the words are unknown to this parser, so its tree means little")


def run(arguments: Namespace) -> int:
    if arguments.labelled and arguments.ensemble:
        raise InputError("--labelled cannot go with --ensemble: its members vote on spans, and share no labels")
    selected, file = _load(arguments)
    file = None if file == Path("-") else file
    if not file and not sys.stdin:
        raise InputError("standard input is closed. Name a file to parse")
    source = str(file or "standard input")
    if arguments.labelled:
        selected.grammar()  # refused before any input is waited for
    if arguments.svg and file and arguments.svg.resolve() == file.resolve():
        raise InputError(f"--svg {arguments.svg}: it is the file to parse. Name another")
    if not arguments.tokenized and selected.text.tokeniser == "nltk":
        import_nltk_lightly()
    cores = arguments.jobs or usable_cpus()
    # A language model gains from threads, and may be on a GPU, which a forked process cannot use.
    processes = 1 if selected.text.encoder else cores
    torch.set_num_threads(cores // processes)
    torch.set_flush_denormal(True)
    answerer = Answerer(
        selected, arguments.tokenized, arguments.labelled, arguments.penn, arguments.json, drawn=bool(arguments.svg)
    )
    output = _Output(source)
    drawings = []
    blocks = _blocks(file, source, processes * _BYTES_FOR_A_CORE)
    # A pipe's next line may be waiting for this one's tree.
    is_stored = file.is_file() if file else sys.stdin.seekable() and not sys.stdin.isatty()
    with OnCores(answerer, processes) as on_cores:
        for answers in on_cores.map(blocks, read_ahead=is_stored):
            if arguments.svg and answers[-1].number > _MOST_DRAWN:
                raise InputError(f"--svg draws up to {_MOST_DRAWN} trees, and {source} has more lines")
            output.write(answers)
            drawings += [each.drawing for each in answers if each.drawing]
    output.warn_of_unknown_words()
    if arguments.svg:
        say(f"Picture: {write_output(arguments.svg, trees_as_svg(drawings).encode())}")
    return INPUT_FAULT if output.has_faults else 0
