"""Gold trees, matched to their sentences. Neither training nor selection may import this module."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from data_pipelines.errors import InputError, shorten
from data_pipelines.formats.plain_pickle import read_plain_pickle
from data_pipelines.formats.treebank.labels import labels_of
from data_pipelines.formats.treebank.parsing import ParsedTree
from data_pipelines.sentences import fold
from data_pipelines.storage.files import digest, find_file, write_if_different
from data_pipelines.storage.remote import Location
from data_pipelines.text.alignment import gold_for, same_words
from data_pipelines.text.tags import universal_tags
from data_pipelines.tokens import as_scored
from data_pipelines.trees import Tree, unescape

# Beyond this share of differing lines, two files are out of step rather than slightly faulty.
_MAX_DIFFERING_SHARE = 0.1
_LINES_REPORTED = 5


@dataclass(frozen=True)
class Gold:
    trees: Sequence[Tree | None]
    """The gold tree of each sentence; None for a sentence that is left out of the scores."""
    source: str
    warnings: tuple[str, ...] = ()
    tags: Sequence[Sequence[str]] = ()
    """Universal part-of-speech tags: a list for each sentence, which may be empty, or no lists at all."""
    own_tags: Sequence[Sequence[str]] = ()
    """The same, in the treebank's own set of tags."""

    @property
    def is_tagged(self) -> bool:
        """Whether every tree has its words' tags."""
        return bool(self.tags) and all(tags for tree, tags in zip(self.trees, self.tags, strict=True) if tree)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.trees)

    def save(self, folder: Location) -> None:
        """Save the trees in `folder`, so that a store holds all the gold that its results were scored against."""
        write_if_different(folder / f"{self.fingerprint}.json", json.dumps(self.trees).encode())


def find_gold(folder: Path, split: str) -> Path | None:
    """Find a split's gold trees in a data folder, packed or not. The labelled file is preferred."""
    names = (f"{split}_{kind}.txt{ending}" for kind in ("trees", "ground-truth") for ending in ("", ".gz"))
    return next(filter(None, (find_file(folder, name) for name in names)), None)


def _as_scored(tree: Tree) -> Tree:
    return tree if all(map(str.isascii, tree.words)) else Tree(list(map(as_scored, tree.words)), tree.nodes)


def match_gold(parsed: Sequence[ParsedTree], sentences: Sequence[Sequence[str]], *, path: Path, other: Path) -> Gold:
    """Pair the trees of `path` with the sentences of `other`. Leave out those that differ."""
    trees = [entry.tree for entry in parsed]
    lines = [entry.line for entry in parsed]
    if len(trees) != len(sentences):
        raise InputError(f"{path} has {len(trees):,} trees, but {other} has {len(sentences):,} lines")
    kept = [gold_for(tree, words) for tree, words in zip(trees, sentences, strict=True)]
    differing = [row for row, tree in enumerate(kept) if tree is None]

    def first_difference(row: int) -> str:
        gold = trees[row].words
        words = sentences[row]
        same = 0
        while same < min(len(gold), len(words)) - 1 and same_words([gold[same]], [words[same]]):
            same += 1
        return f"{shorten(' '.join(gold[same:]), 40)!r} against {shorten(' '.join(words[same:]), 40)!r}"

    if len(differing) == len(trees) or len(differing) > max(1, _MAX_DIFFERING_SHARE * len(trees)):
        raise InputError(
            f"{path} and {other} are not of the same sentences: the words differ on {len(differing):,} of "
            f"{len(trees):,} lines, first on line {lines[differing[0]]} ({first_difference(differing[0])})"
        )
    warnings = [
        f"{path}, line {lines[row]}: its tokens differ from those in {other.name} ({first_difference(row)}); "
        "left out of the scores"
        for row in differing[:_LINES_REPORTED]
    ]
    if more := differing[_LINES_REPORTED:]:
        warnings.append(f"{path}: also left out, for the same reason: lines {', '.join(str(lines[r]) for r in more)}")
    tags = [
        line if tree and len(line) == len(tree.words) else []
        for line, tree in zip(universal_tags(parsed), kept, strict=True)
    ]
    scored = [tree and _as_scored(tree) for tree in kept]
    if not any(tags):
        return Gold(scored, path.name, tuple(warnings))
    own_tags = [
        [labels_of(tag)[0] for tag in entry.tags] if line else [] for entry, line in zip(parsed, tags, strict=True)
    ]
    return Gold(scored, path.name, tuple(warnings), tags, own_tags)


def with_labels(trees: Sequence[Tree], path: Path) -> list[Tree]:
    """Label trees from the authors' pickle: for each sentence, a dict from a phrase's text to its label."""
    tables = read_plain_pickle(path)
    if isinstance(tables, dict):
        tables = [tables.get(row) for row in range(len(tables))]
    if not isinstance(tables, list) or len(tables) != len(trees):
        raise InputError(f"{path}: expected a list of {len(trees):,} dicts, one for each tree")
    labelled = []
    for number, (tree, table) in enumerate(zip(trees, tables, strict=True), start=1):
        if not isinstance(table, dict) or not all(isinstance(text, str) for pair in table.items() for text in pair):
            raise InputError(f"{path}: entry {number} is not a dict from phrase to label")
        labels = {fold(unescape(phrase)): label.upper() for phrase, label in table.items()}
        nodes = [(start, end, labels.get(fold(" ".join(tree.words[start:end])), "")) for start, end, _ in tree.nodes]
        labelled.append(Tree(tree.words, nodes))
    has_label = [bool(label) for tree in labelled for _, _, label in tree.nodes]
    if sum(has_label) < len(has_label) / 2:
        raise InputError(
            f"{path}: not the labels of these trees: it has {sum(has_label):,} of their {len(has_label):,} phrases"
        )
    return labelled
