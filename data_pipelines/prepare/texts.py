"""Sentences with no images: a treebank's files, or plain text with a sentence on each line."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.prepare.collection import Caption, Collection
from data_pipelines.storage.files import read_lines


def _files(split: str, patterns: Sequence[str]) -> list[Path]:
    files: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        within = (file for match in matches for file in (match.rglob("[!.]*") if match.is_dir() else [match]))
        if not (found := sorted(file for file in within if file.is_file())):
            raise InputError(f"--{split} {pattern}: no such file")
        files += found
    return list(dict.fromkeys(files))


def _treebank(path: Path) -> Iterator[tuple[int, str, str]]:
    file = TreeFile.load(path).without_blank_lines()
    for entry in file.read(may_fail=True).parsed if file.texts else ():
        yield entry.line, " ".join("_".join(word.split()) for word in entry.tree.words), entry.text


def _plain_text(path: Path) -> Iterator[tuple[int, str, str]]:
    return ((number, line, "") for number, line in enumerate(read_lines(path), start=1) if line.strip())


def read_texts(patterns: Mapping[str, Sequence[str]], *, are_trees: bool) -> Collection:
    """Read the files of each split. A sentence stands in for its own image, so splits are made as for captions."""
    sentences = list[Caption]()
    splits = dict[str, str]()
    homes = dict[Path, str]()
    for split, given in patterns.items():
        for path in _files(split, given):
            if homes.setdefault(path.resolve(), split) != split:
                raise InputError(f"{path}: it is in both --{homes[path.resolve()]} and --{split}")
            for number, text, tree in (_treebank if are_trees else _plain_text)(path):
                splits[key := str(len(sentences))] = split
                sentences.append(Caption(text, key, f"{path}, line {number}", tree, are_trees))
    return Collection(sentences, splits=splits if len(patterns) > 1 else {})
