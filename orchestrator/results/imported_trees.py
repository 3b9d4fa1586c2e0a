"""`trees=`: other programs' parses of the test sentences, to be rows of the table."""

import glob
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError, shorten
from data_pipelines.storage.remote import Location
from data_pipelines.text.alignment import may_be_unscored, parse_for
from data_pipelines.trees import brackets_of
from orchestrator.evaluation.parse_files import read_parses
from orchestrator.spec.settings import check_name

MOST_FILES = 100


@dataclass(frozen=True)
class ImportedTrees:
    origin: str
    """The names of its files, for a note."""
    parses: Sequence[Brackets]
    """One parse for each file, which counts as a seed."""
    files: Sequence[Path] = ()


def read_parse(path: Location, sentences: Sequence[str], split: str = "test", *, punctuation: str = "keep") -> Brackets:
    """Read a tree for every sentence of a split. With any left out, a row could not be compared with the rest."""
    tokens = [sentence.split() for sentence in sentences]
    trees = read_parses(path, tokens)
    fitted = []
    if len(trees) != len(sentences):
        raise InputError(f"{path} has {len(trees):,} trees, but there are {len(sentences):,} {split} sentences")
    for (number, tree, _), words in zip(trees, tokens, strict=True):
        marks = [] if punctuation == "keep" else may_be_unscored(words)
        fit = parse_for(tree, words, marks)
        if not fit:
            raise InputError(
                f"{path}, line {number}: its words are {shorten(' '.join(tree.words))!r}, but that {split} sentence is "
                f"{shorten(' '.join(words))!r}. Each tree must be of its sentence, with every token that is scored"
            )
        fitted.append(fit)
    return brackets_of(fitted)


def _natural_order(path: Path) -> list[tuple[int, str]]:
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", str(path))]


def _files(pattern: str) -> list[Path]:
    if "://" in pattern:
        raise InputError("trees= takes files on this machine, not a URI")
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    files = sorted(filter(Path.is_file, map(Path, glob.glob(str(path)))), key=_natural_order)  # noqa: PTH207
    if not files:
        raise InputError(f"trees: {pattern}: no such file" + (f". Try {path / '*.txt'}" if path.is_dir() else ""))
    return files


def _rows(entries: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Group the entries of `trees=` into rows: a name, which may be empty, and the patterns that follow it."""
    rows: list[tuple[str, list[str]]] = []
    for entry in entries:
        name, equals, pattern = entry.partition("=")
        if equals and not Path(entry).is_file():
            rows.append((name.strip(), [pattern.strip()]))
        elif rows and rows[-1][0]:
            rows[-1][1].append(entry)
        else:
            rows.append(("", [entry]))
    return rows


def read_imported(
    entries: Sequence[str], sentences: Sequence[str], taken: Collection[str], *, punctuation: str = "keep"
) -> dict[str, ImportedTrees]:
    """Read the imported trees of each row, by its name. `taken` has the names of the other rows."""
    rows: dict[str, ImportedTrees] = {}
    for name, patterns in _rows(entries):
        given = f"trees={name and f'{name}='}{','.join(patterns)}"
        files = list(dict.fromkeys(path for pattern in patterns for path in _files(pattern)))
        if len(files) > MOST_FILES:
            raise InputError(f"{given}: {len(files):,} files, over the limit of {MOST_FILES} for a row")
        if not name and len(files) > 1:
            raise InputError(f"{given}: several files need a name, as in trees='NAME={patterns[0]}'")
        try:
            name = check_name(name or files[0].stem)
        except ValueError as error:
            raise InputError(f"{given}: {error}, as in trees=NAME=FILE") from None
        if name.lower() in map(str.lower, [*taken, *rows]):
            raise InputError(f"{given}: another row is named {name!r}. Name this one, as in trees=NAME=FILE")
        origin = files[0].name + (f" and {len(files) - 1} more" if files[1:] else "")
        rows[name] = ImportedTrees(
            origin,
            [read_parse(path, sentences, punctuation=punctuation) for path in files],
            [path.resolve() for path in files],
        )
    return rows
