"""A prepared set of captions on disk."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from data_pipelines.corpus import HELD_OUT, Corpus
from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.treebank.parsing import ParsedTree
from data_pipelines.sentences import MAX_WORDS
from data_pipelines.sources.gold import Gold, find_gold, match_gold
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import read_json
from data_pipelines.storage.own_files import OwnFiles
from data_pipelines.text.alignment import gold_for
from data_pipelines.text.readings import best_reading

CACHE = "cache"
FORMAT = 1


def is_prepared_captions(folder: Path) -> bool:
    return (
        (folder / MANIFEST).is_file()
        and (folder / "vocabulary.json").is_file()
        and "prepared" in read_json(folder / MANIFEST)
    )


def _rows(parsed: Sequence[ParsedTree], count: int) -> dict[int, ParsedTree]:
    """Give each tree its caption's row: in order, or by line if blank lines stand for captions with no tree."""
    # A sentence that is too long was left out in preparation.
    trees = [entry for entry in parsed if 0 < len(entry.tree.words) <= MAX_WORDS]
    if len(trees) == count:
        return dict(enumerate(trees))
    return {entry.line - 1: entry for entry in trees}


def read_gold(path: Path, captions: Sequence[str], source: str) -> Gold:
    sentences = [caption.split() for caption in captions]

    def misfits(parsed: Sequence[ParsedTree]) -> list[int]:
        rows = _rows(parsed, len(sentences)).items()
        return [entry.line for row, entry in rows if row >= len(sentences) or not gold_for(entry.tree, sentences[row])]

    rows = _rows(best_reading(TreeFile.load(path), misfits, may_fail=True).parsed, len(sentences))
    if not rows or max(rows) >= len(sentences):
        raise InputError(f"{path} has {len(rows):,} trees, but its split has {len(sentences):,} sentences")
    matched = match_gold(list(rows.values()), [sentences[row] for row in rows], path=path, other=path.parent)
    trees = dict(zip(rows, matched.trees, strict=True))
    every_row = range(len(sentences))

    def on_their_rows(tags: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
        by_row = dict(zip(rows, tags, strict=False))
        return [by_row.get(row, []) for row in every_row] if tags else ()

    return replace(
        matched,
        trees=[trees.get(row) for row in every_row],
        source=source,
        tags=on_their_rows(matched.tags),
        own_tags=on_their_rows(matched.own_tags),
    )


def _gold(folder: Path, corpus: Corpus, record: dict[str, Any]) -> dict[str, Gold]:
    """Read the gold trees that the preparation wrote, and any that the user has added since."""
    own = OwnFiles.load(folder)
    gold = {}
    for split in HELD_OUT:
        name = f"{split}_trees.txt"
        path = find_gold(folder, split)
        origin = record["gold"] if split in record["splits_with_gold"] else {}
        if not path and not origin:
            continue
        path = path or folder / name
        source = f"benepar {origin['version']}, model {origin['model']}" if "version" in origin else path.name
        if name in own.checksums and not own.is_own(name):
            source += ", edited since"
        gold[split] = read_gold(path, corpus.captions[split], source)
    return gold


def read_captions(folder: Path) -> Source:
    shards = Shards(folder)
    record = read_json(folder / MANIFEST)["prepared"]
    if record.get("format") != FORMAT:
        raise InputError(f"{folder}: it has format {record.get('format')}, and this treesweep reads format {FORMAT}")
    if not shards.exist():
        raise InputError(f"{folder}: some of its files are missing. Run `treesweep prepare` again")
    corpus = shards.corpus()
    gold = _gold(folder, corpus, record)
    notes = [f"Image features: {record['image_model']}."] if record["image_model"] else []
    if left_out := record["captions_left_out"]:
        notes.append(
            f"{corpus.noun.capitalize()}s left out in preparation: {left_out:,}; see problems.txt in the data folder."
        )
    photographs = read_json(folder / "photographs.json")["train"] if record["image_model"] else ()
    return Source(corpus, gold, notes=notes, photographs=photographs)
