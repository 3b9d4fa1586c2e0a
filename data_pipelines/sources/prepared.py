"""A prepared set of captions on disk."""

from pathlib import Path
from typing import Any

from data_pipelines.corpus import HELD_OUT
from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import parse_tree
from data_pipelines.sources.gold import Gold, match_gold
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import read_json, read_lines

CACHE = "cache"
FORMAT = 1


def is_prepared_captions(folder: Path) -> bool:
    return (
        (folder / MANIFEST).is_file()
        and (folder / "vocabulary.json").is_file()
        and "prepared" in read_json(folder / MANIFEST)
    )


def _read_gold(path: Path, captions: list[str], origin: dict[str, Any]) -> Gold:
    """Read one split's gold trees. A blank line is a caption with no tree."""
    lines = read_lines(path)
    numbered = [(row, line) for row, line in enumerate(lines) if line.strip()]
    if not numbered or numbered[-1][0] >= len(captions):
        raise InputError(f"{path}: expected a line for each of the {len(captions):,} captions")
    trees = []
    for row, line in numbered:
        try:
            trees.append(parse_tree(line, labelled=origin["labelled"]))
        except ValueError as error:
            raise InputError(f"{path}, line {row + 1}: {error}") from None
    matched = match_gold(
        trees,
        [captions[row].split() for row, _ in numbered],
        path=path,
        other=path.with_name(MANIFEST),
        lines=[row + 1 for row, _ in numbered],
    )
    by_row = {row: tree for (row, _), tree in zip(numbered, matched.trees, strict=True)}
    source = f"benepar {origin['version']}, model {origin['model']}" if "version" in origin else path.name
    return Gold([by_row.get(row) for row in range(len(captions))], source, matched.warnings).tagged(lines)


def read_captions(folder: Path) -> Source:
    shards = Shards(folder)
    record = read_json(folder / MANIFEST)["prepared"]
    if record.get("format") != FORMAT:
        raise InputError(f"{folder}: it has format {record.get('format')}, and this treesweep reads format {FORMAT}")
    if not shards.exist():
        raise InputError(f"{folder}: some of its files are missing. Run `treesweep prepare` again")
    corpus = shards.corpus()
    gold = {
        split: _read_gold(folder / f"{split}_trees.txt", list(corpus.captions[split]), record["gold"])
        for split in HELD_OUT
        if split in record["splits_with_gold"]
    }
    notes = [f"Image features: {record['image_model']}."] if record["image_model"] else []
    if left_out := record["captions_left_out"]:
        notes.append(
            f"{corpus.noun.capitalize()}s left out in preparation: {left_out:,}; see problems.txt in the data folder."
        )
    photographs = read_json(folder / "photographs.json")["train"] if record["image_model"] else ()
    return Source(corpus, gold, notes=notes, photographs=photographs)
