"""One object's folder, in the authors' layout."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from data_pipelines.corpus import MAX_PARTS
from data_pipelines.errors import InputError, shorten
from data_pipelines.features.images import MAX_IMAGE_BYTES, check_image
from data_pipelines.sentences import check_length
from data_pipelines.sources.partit.categories import PART_NAMES
from data_pipelines.storage.files import read_bytes, read_lines
from data_pipelines.text.partit_tokens import tokenise
from data_pipelines.trees import Tree

_MAX_TEXT_BYTES = 1 << 20


@dataclass
class Item:
    words: list[str] = field(default_factory=list)
    part_names: list[str] = field(default_factory=list)
    image_names: list[str] = field(default_factory=list)
    image_hash: str = ""
    hidden_parts: int = 0
    sentence_tree: Tree | None = None
    part_tree: Tree | None = None
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Each fault's effect, and its message, which begins with a path."""


class _Folder:
    """Finds files in any letter case, with one listing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._names: dict[str, list[str]] = {}
        try:
            for entry in path.iterdir():
                self._names.setdefault(entry.name.lower(), []).append(entry.name)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None

    def find(self, name: str) -> Path | None:
        matches = self._names.get(name.lower(), [])
        if len(matches) > 1 and name not in matches:
            raise InputError(f"{self.path}: both {' and '.join(sorted(matches))} could be {name}")
        return self.path / (name if name in matches else matches[0]) if matches else None

    def text(self, name: str) -> str:
        path = self.find(name)
        if not path:
            raise InputError(f"{self.path / name}: missing")
        return "\n".join(read_lines(path, limit=_MAX_TEXT_BYTES))

    def json(self, name: str) -> object:
        def distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
            if len(dict(pairs)) < len(pairs):
                raise ValueError("a key is given twice")
            return dict(pairs)

        try:
            return json.loads(self.text(name), object_pairs_hook=distinct)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path / name}: not valid JSON ({shorten(str(error))})") from None


def _read_tree(folder: _Folder, name: str, leaves: Sequence[str], leaf_kind: str) -> Tree:
    spans = folder.json(name)
    path = folder.path / name
    if not isinstance(spans, list) or not all(
        isinstance(span, list) and len(span) == 2 and all(type(edge) is int for edge in span) for span in spans
    ):
        raise InputError(f"{path}: expected a list of [left, right] pairs")
    if outside := [span for span in spans if not 0 <= span[0] <= span[1] < len(leaves)]:
        raise InputError(f"{path}: the span {shorten(str(outside[0]))} does not fit the {len(leaves)} {leaf_kind}")
    if len(leaves) > 1 and [0, len(leaves) - 1] not in spans:
        raise InputError(f"{path}: no span covers all the {len(leaves)} {leaf_kind}")
    nodes = sorted({(left, right + 1) for left, right in spans if right > left}, key=lambda span: (span[0], -span[1]))
    open_ends: list[int] = []
    for start, end in nodes:
        open_ends = [edge for edge in open_ends if edge > start]
        if open_ends and end > open_ends[-1]:
            raise InputError(f"{path}: not a tree: the span {[start, end - 1]} crosses another")
        open_ends.append(end)
    return Tree(list(leaves), [(start, end, "") for start, end in nodes])


def _read_parts(folder: _Folder, category: str, item: Item) -> list[str]:
    """Read the object's parts into `item`, and return the names of the images that are missing."""
    names = folder.json("idx2cat.json")
    path = folder.path / "idx2cat.json"
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise InputError(f"{path}: expected a mapping from a part's index to its name")
    absent = []
    hasher = hashlib.sha256()
    for index, name in names.items():
        image = folder.find(f"{index.strip()}occluded.png")
        if not image:
            absent.append(f"{index}occluded.png")
            continue
        if len(item.part_names) == MAX_PARTS:
            raise InputError(f"{path}: over the limit of {MAX_PARTS} parts for an object")
        content = read_bytes(image, limit=MAX_IMAGE_BYTES)
        try:
            check_image(content)
        except ValueError as error:
            raise InputError(f"{image}: corrupt image ({error})") from None
        hasher.update(content)
        item.image_names.append(image.name)
        item.part_names.append(name.strip().lower())
        if item.part_names[-1] not in PART_NAMES[category]:
            item.faults.append(
                ("parts left out of clustering accuracy", f"{path}: a {category} has no part {shorten(name)!r}")
            )
    if not item.part_names:
        raise InputError(f"{path}: none of its parts has an image")
    if len(item.part_names) == 1:
        item.faults.append(("objects of one part, with no tree to learn from", f"{path}: only one part has an image"))
    item.image_hash = hasher.hexdigest()
    item.hidden_parts = len(absent)
    return absent


def read_item(path: Path, category: str) -> Item:
    """Read one object, or raise `InputError` if it is unusable. Faulty gold affects scoring, not training."""
    folder = _Folder(path)
    item = Item()
    item.words = tokenise(folder.text("utterance.txt"))
    if not item.words:
        raise InputError(f"{path / 'utterance.txt'}: no words")
    check_length(item.words, str(path / "utterance.txt"))
    absent = _read_parts(folder, category, item)
    try:
        item.sentence_tree = _read_tree(folder, "lan_spans.txt", item.words, "tokens")
    except InputError as error:
        item.faults.append(("sentences without a usable gold tree", str(error)))
    try:
        item.part_tree = _read_tree(folder, "vis_spans.txt", item.part_names, "parts that have an image")
    except InputError as error:
        hint = f"; hidden or missing: {shorten(', '.join(absent))}" if absent else ""
        item.faults.append(("objects without a usable gold tree", f"{error}{hint}"))
    return item
