"""PartIt converted ahead of time: the shards that a store would hold, with the gold beside them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.partit.annotations import Annotations, Problem
from data_pipelines.sources.shards import Shards
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import read_json
from data_pipelines.storage.own_files import OwnFiles
from data_pipelines.trees import Tree

_FILE = "partit.json"


class _Stored(BaseModel):
    format: Literal[1]
    sentence_trees: dict[str, list[Tree | None]]
    part_trees: dict[str, list[Tree | None]]
    part_names: dict[str, list[list[str]]]
    hidden_parts: int
    problems: list[Problem]


def is_prepared(folder: Path) -> bool:
    return (folder / _FILE).is_file()


def write_prepared(source: Source, folder: Path, own: OwnFiles) -> None:
    """Write the converted set. Its manifest comes last, so that an interrupted conversion never looks complete."""
    assert source.parts
    stored = {
        "format": 1,
        "sentence_trees": {split: gold.trees for split, gold in source.gold.items()},
        "part_trees": {split: gold.trees for split, gold in source.parts.part_trees.items()},
        "part_names": source.parts.part_names,
        "hidden_parts": source.parts.hidden_parts,
        "problems": source.parts.problems,
    }
    own.write(_FILE, json.dumps(stored))
    Shards(folder).write(source.corpus, source.parts.images(), own=own)


def _gold(trees: Mapping[str, list[Tree | None]], source: str) -> dict[str, Gold]:
    return {split: Gold(split_trees, source) for split, split_trees in trees.items()}


def read_prepared(folder: Path) -> Source:
    shards = Shards(folder)
    remedy = "Run `treesweep prepare partit` again"
    try:
        stored = _Stored.model_validate(read_json(folder / _FILE))
    except ValidationError:
        raise InputError(f"{folder / _FILE}: damaged, or from a later treesweep. {remedy}") from None
    if not shards.exist():
        raise InputError(f"{folder}: some of its files are missing. {remedy}")
    part_trees = _gold(stored.part_trees, "vis_spans.txt")
    annotations = Annotations(stored.part_names, part_trees, stored.hidden_parts, stored.problems, shards.part_images)
    return Source(shards.corpus(), _gold(stored.sentence_trees, "lan_spans.txt"), parts=annotations)
