"""PartIt in its authors' layout."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from data_pipelines.corpus import HELD_OUT, SPLITS, Corpus, Objects
from data_pipelines.errors import InputError
from data_pipelines.features.images import MAX_IMAGE_BYTES
from data_pipelines.formats.plain_pickle import read_word_ids
from data_pipelines.sentences import Vocabulary
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.partit.annotations import Annotations, Problem
from data_pipelines.sources.partit.categories import FOLDERS
from data_pipelines.sources.partit.item import Item, read_item
from data_pipelines.sources.source import Source
from data_pipelines.storage.files import digest, find_file, read_bytes

GENERATED_MARK = "GENERATED.txt"
_DEV_SHARE = 0.1
# Training needs an object, and so does the dev split that is cut from it.
_MIN_OBJECTS = {"train": 2, "test": 1}


class _Entry(NamedTuple):
    id: str
    category: str
    path: Path
    item: Item
    first_image: int


def is_partit(folder: Path) -> bool:
    return folder.is_dir() and any(find_file(folder, name) for name in FOLDERS.values())


def _problem(root: Path, effect: str, message: str) -> Problem:
    path, _, cause = message.removeprefix(f"{root}{os.sep}").partition(": ")
    return Problem(path, effect, cause)


def _usable_items(root: Path, folder: Path, category: str, problems: list[Problem]) -> Iterator[tuple[Path, Item]]:
    # Names are sorted by length first, so that numbered folders come in numeric order.
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_file():
            problems.append(_problem(root, "stray files ignored", f"{path}: not an object's folder"))
            continue
        try:
            item = read_item(path, category)
        except InputError as error:
            problems.append(_problem(root, "objects left out", str(error)))
        else:
            problems += [_problem(root, *fault) for fault in item.faults]
            yield path, item


def _read_entries(root: Path, problems: list[Problem]) -> dict[str, list[_Entry]]:
    entries: dict[str, list[_Entry]] = {split: [] for split in SPLITS}
    images = 0
    for category, name in FOLDERS.items():
        category_folder = find_file(root, name)
        if not category_folder:
            continue
        for split, minimum in _MIN_OBJECTS.items():
            folder = find_file(category_folder, split) if category_folder.is_dir() else None
            if not folder or not folder.is_dir():
                raise InputError(f"{category_folder}: it has no folder named {split}")
            folder_entries = []
            earlier_problems = len(problems)
            for path, item in _usable_items(root, folder, category, problems):
                folder_entries.append(_Entry(f"{name}/{split}/{path.name}", category, path, item, images))
                images += len(item.image_names)
            if len(folder_entries) < minimum:
                causes = "".join(
                    f". {problem.path}: {problem.cause}"
                    for problem in problems[earlier_problems : earlier_problems + 1]
                )
                raise InputError(
                    f"{folder}: {len(folder_entries)} usable objects, and at least {minimum} are needed{causes}"
                )
            dev_size = max(1, round(_DEV_SHARE * len(folder_entries))) if split == "train" else 0
            dev = set(sorted((entry.id for entry in folder_entries), key=digest)[:dev_size])
            for entry in folder_entries:
                entries["dev" if entry.id in dev else split].append(entry)
    return entries


def _objects(entries: list[_Entry]) -> Objects:
    return Objects(
        np.array([entry.id for entry in entries]),
        np.array([entry.category for entry in entries]),
        np.array([len(entry.item.part_names) for entry in entries], dtype=np.int64),
        np.array([entry.first_image for entry in entries], dtype=np.int64),
    )


def read_partit(root: Path) -> Source:
    if not is_partit(root):
        cause = f"it has none of {', '.join(FOLDERS.values())}" if root.is_dir() else "no such folder"
        raise InputError(f"{root}: not PartIt: {cause}")
    problems: list[Problem] = []
    entries = _read_entries(root, problems)
    in_order = sorted(
        (entry for split_entries in entries.values() for entry in split_entries), key=lambda entry: entry.first_image
    )
    captions = {
        split: [" ".join(entry.item.words) for entry in split_entries] for split, split_entries in entries.items()
    }
    # Only the dictionaries' words are taken, since no weights that use their ids are read.
    folders = [root, *filter(None, (find_file(root, name) for name in FOLDERS.values()))]
    dictionaries = [path for folder in folders if (path := find_file(folder, "partnet.dict.pkl"))]
    words = [word for path in dictionaries for word in read_word_ids(path)]
    # A category with no dictionary, its own or the whole set's, brings the words of its training sentences.
    covered = {path.parent.name.lower() for path in dictionaries}
    if not find_file(root, "partnet.dict.pkl"):
        words += [
            word for entry in entries["train"] if FOLDERS[entry.category] not in covered for word in entry.item.words
        ]
    vocabulary = Vocabulary.of(words)
    generated = find_file(root, GENERATED_MARK) is not None
    corpus = Corpus(
        "generated PartIt" if generated else root.resolve().name,
        generated,
        vocabulary,
        captions,
        {},
        {split: _objects(split_entries) for split, split_entries in entries.items()},
        digest([entry.item.image_hash for entry in in_order]),
    )

    def images() -> Iterator[tuple[str, bytes]]:
        for entry in in_order:
            contents = [read_bytes(entry.path / name, limit=MAX_IMAGE_BYTES) for name in entry.item.image_names]
            if hashlib.sha256(b"".join(contents)).hexdigest() != entry.item.image_hash:
                raise InputError(f"{entry.path}: its images changed while they were in use. Run the command again")
            yield from zip((f"{entry.id}/{name}" for name in entry.item.image_names), contents, strict=True)

    annotations = Annotations(
        {split: [entry.item.part_names for entry in split_entries] for split, split_entries in entries.items()},
        {
            split: Gold([entry.item.part_tree for entry in split_entries], "vis_spans.txt")
            for split, split_entries in entries.items()
        },
        sum(entry.item.hidden_parts for entry in in_order),
        problems,
        images,
    )
    gold = {split: Gold([entry.item.sentence_tree for entry in entries[split]], "lan_spans.txt") for split in HELD_OUT}
    return Source(corpus, gold, parts=annotations)
