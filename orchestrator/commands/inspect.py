"""`treesweep inspect`: show what a grammar's symbols have come to stand for."""

import re
from argparse import Namespace

import torch

from data_pipelines.storage.own_files import OwnFiles
from orchestrator.commands.output_file import write_output
from orchestrator.console import say, warn
from orchestrator.parsers.loading import load_selected
from orchestrator.parsers.parsing import Reading, draw_sentences
from orchestrator.reports.inspection import GrammarSummary, inspection_page, inspection_text
from orchestrator.results.analysis.symbols import count_symbols, label_agreement, tag_agreement
from orchestrator.results.snapshot import load_snapshot
from orchestrator.store.locations import location_of

_SAMPLES = 12
_MOST_SAMPLED_WORDS = 40


def run(arguments: Namespace) -> int:
    folder = location_of(arguments.sweep)
    selected = load_selected(folder, arguments.config, arguments.seed)
    selected.grammar()
    source = load_snapshot(folder).source
    dev = source.corpus.captions["dev"][: arguments.sentences]
    train = source.corpus.captions["train"][: arguments.sentences - len(dev)]
    sentences = [line.split() for line in (*dev, *train)]
    trees = Reading(selected, sentences).labelled()
    gold = source.gold.get("dev")
    of_dev = trees[: len(dev)]
    agreements = {"tags": tag_agreement(gold, of_dev), "labels": label_agreement(gold, of_dev)} if gold else {}
    torch.manual_seed(1)
    generated = "GENERATED " if source.corpus.generated else ""
    inspection = GrammarSummary(
        title=f"{selected.name}, {selected.origin}",
        about=f"The symbols are counted in its trees of {len(dev):,} dev and {len(train):,} training sentences of "
        f"{generated}{source.corpus.name}. A symbol that is never used is not listed.",
        symbols=count_symbols(sentences, trees),
        samples=[" ".join(words) for words, _ in draw_sentences(selected, _SAMPLES, max_length=_MOST_SAMPLED_WORDS)],
        agreements={name: agreement for name, agreement in agreements.items() if agreement.matched},
    )
    print(inspection_text(inspection), end="", flush=True)
    page = inspection_page(inspection).encode()
    if arguments.out:
        say(f"\nPage: {write_output(arguments.out, page)}")
        return 0
    pages = OwnFiles.load(folder / "inspect")
    name = re.sub(r"[^\w.+-]", "-", f"{selected.name}-{selected.origin.partition(',')[0].replace(' ', '')}.html")
    pages.write(name, page)
    pages.save()
    for kept in pages.kept:
        warn(str(kept))
    say(f"\nPage: {pages.folder / name}")
    return 0
