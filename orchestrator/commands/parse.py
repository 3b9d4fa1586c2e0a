"""`treesweep parse`: parse new sentences with a selected checkpoint, the votes of several, or an exported parser."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, shorten
from data_pipelines.storage.files import MAX_TEXT_BYTES, decode_every_line, read_bytes
from data_pipelines.trees import format_labelled, format_penn, format_tree
from orchestrator.commands.output_file import write_output
from orchestrator.console import say, warn
from orchestrator.parsers import parsing
from orchestrator.parsers.exporting import exported_folder
from orchestrator.parsers.loading import LoadedParser, load_exported, load_selected
from orchestrator.reports.tree_drawing import trees_as_svg
from orchestrator.store.locations import location_of

_MOST_DRAWN = 200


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


def _read(file: Path | None) -> tuple[str, list[str]]:
    if file is None or file == Path("-"):
        return "standard input", decode_every_line(sys.stdin.buffer.read(), "standard input")
    if " " in str(file) and not file.exists():
        raise InputError(f"{file}: no such file. To parse a sentence, pipe it in: echo ... | treesweep parse ...")
    return str(file), decode_every_line(read_bytes(file, limit=MAX_TEXT_BYTES), file)


def _records(selected: LoadedParser, sentences: Sequence[list[str]], *, labelled: bool) -> Iterator[dict[str, Any]]:
    if labelled:
        for words, nodes in zip(sentences, parsing.find_labelled(selected, sentences), strict=True):
            spans = sorted({(start, end) for start, end, _ in nodes if end - start > 1})
            yield {"words": words, "tree": format_labelled(words, nodes), "spans": spans, "labels": nodes}
    else:
        for words, found in zip(sentences, parsing.find_spans(selected, sentences), strict=True):
            yield {"words": words, "tree": format_tree(words, found), "spans": found}


def _nodes(record: dict[str, Any]) -> list[tuple[int, int, str]]:
    return list(record.get("labels") or [(start, end, "") for start, end in record["spans"]])


def run(arguments: Namespace) -> int:
    if arguments.labelled and arguments.ensemble:
        raise InputError("--labelled cannot go with --ensemble: its members vote on spans, and share no labels")
    selected, file = _load(arguments)
    if arguments.labelled:
        selected.grammar()  # refused before any input is waited for
    if arguments.svg and file and arguments.svg.resolve() == file.resolve():
        raise InputError(f"--svg {arguments.svg}: it is the file to parse. Name another")
    source, lines = _read(file)
    if arguments.svg and len(lines) > _MOST_DRAWN:
        raise InputError(f"--svg draws up to {_MOST_DRAWN} trees, and {source} has {len(lines):,} lines")
    sentences = parsing.split_words(selected, lines, tokenized=arguments.tokenized, unit=f"{source}, line")
    if strange := parsing.mostly_unknown(selected, sentences):
        numbers = f"line{'s' * (len(strange) > 1)} {shorten(', '.join(map(str, strange)), 60)}"
        warn(f"{source}, {numbers}: most of the words are unknown to this parser, so its tree means little")
    records = list(_records(selected, sentences, labelled=arguments.labelled))
    for record in records if arguments.penn else ():
        record["tree"] = format_penn(record["words"], _nodes(record))
    if arguments.svg:
        trees = [(record["words"], _nodes(record)) for record in records if record["words"]]
        say(f"Picture: {write_output(arguments.svg, trees_as_svg(trees).encode())}")
    as_json = arguments.json
    if as_json and selected.has_probabilities:
        scores = zip(
            parsing.find_log_probs(selected, sentences), parsing.find_marginals(selected, sentences), strict=True
        )
        for record, (log_prob, marginals) in zip(records, scores, strict=True):
            record["log_prob"] = log_prob if math.isfinite(log_prob) else None  # JSON has no infinity
            record["marginals"] = [[*span, probability] for span, probability in marginals.items()]
    sys.stdout.writelines(
        f"{json.dumps(record, ensure_ascii=False) if as_json else record['tree']}\n" for record in records
    )
    return 0
