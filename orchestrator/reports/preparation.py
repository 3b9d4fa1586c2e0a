"""What `treesweep prepare` read, shown so that a wrong reading is plain at a glance."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from data_pipelines.errors import shorten
from data_pipelines.prepare.pipeline import Prepared
from orchestrator.console import warn

_PROBLEMS_SHOWN = 10
_SAMPLE_WORDS = range(5, 16)
_WIDTH = 600


def _sample(captions: Sequence[str], trees: Sequence[str]) -> int:
    """Return the row of a sentence that is short enough to check by eye, and has a tree if any has."""
    rows = [row for row, tree in enumerate(trees) if tree] or range(len(captions))
    return next((row for row in rows if captions[row].count(" ") + 1 in _SAMPLE_WORDS), rows[0])


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shorten(text, _WIDTH))


def _show_samples(prepared: Prepared) -> None:
    print("\nAs read, with a space between tokens:")
    tree_split = next((split for split in ("test", "dev") if split in prepared.trees), None)
    for split, captions in prepared.corpus.captions.items():
        row = _sample(captions, prepared.trees.get(split, ()))
        print(f"{split:5}  {_printable(captions[row])}")
        if split == tree_split:
            print(f"gold   {_printable(prepared.trees[split][row])}")


def show_summary(prepared: Prepared, dropped: Mapping[str, int], out: Path) -> None:
    corpus = prepared.corpus
    nouns = f"{corpus.noun}s"
    for message, count in prepared.problems[:_PROBLEMS_SHOWN]:
        warn(message + (f"; {nouns} left out: {count}" if count else ""))
    if len(prepared.problems) > _PROBLEMS_SHOWN:
        warn(f"{out / 'problems.txt'} has all {len(prepared.problems):,} faults")
    for split, captions in corpus.captions.items():
        tokens = sum(caption.count(" ") + 1 for caption in captions)
        images = f" {len(corpus.images[split].features):8,} images" if corpus.images else ""
        trees = sum(map(bool, prepared.trees.get(split, ())))
        print(f"{split:5} {len(captions):9,} {nouns}{images} {trees:7,} gold trees {tokens:11,} tokens")
    features = f", {corpus.images['train'].features.shape[1]:,} image features" if corpus.images else ""
    print(f"{len(corpus.vocabulary):,} words{features}.")
    print(f"{nouns.capitalize()} left out: {prepared.made_with['captions_left_out']:,}.")
    kinds = "; ".join(f"{kind}: {count:,}" for kind, count in dropped.items())
    print(f"Dropped, as no part of a sentence: {kinds or 'nothing'}.")
    _show_samples(prepared)
