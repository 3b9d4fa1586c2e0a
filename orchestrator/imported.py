"""`trees=`: other programs' parses of the test sentences, to be rows of the table."""

import glob
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError, shorten
from data_pipelines.gold import same_words
from data_pipelines.remote import Location
from data_pipelines.trees import brackets_of, read_trees
from orchestrator.spec.settings import check_name

MOST_FILES = 100


@dataclass(frozen=True)
class Imported:
    origin: str
    """The names of its files, for a note."""
    parses: Sequence[Brackets]
    """A file counts as a seed."""


def read_parse(path: Location, sentences: Sequence[str]) -> Brackets:
    """No line may be left out, or this row would be scored on other sentences than the rest."""
    trees = read_trees(path)
    if len(trees) != len(sentences):
        raise InputError(f"{path} has {len(trees):,} trees, but there are {len(sentences):,} test sentences")
    for number, (tree, sentence) in enumerate(zip(trees, sentences, strict=True), start=1):
        if not (same_words(sentence.split(), tree.words) or same_words(tree.words, sentence.split())):
            raise InputError(
                f"{path}, line {number}: its words are {shorten(' '.join(tree.words))!r}, but that test sentence is "
                f"{shorten(sentence)!r}. A tree must have every token, punctuation too"
            )
    return brackets_of(trees)


def _in_counting_order(path: Path) -> list[tuple[int, str]]:
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", str(path))]


def _files(given: str, pattern: str) -> list[Path]:
    if "://" in pattern:
        raise InputError("trees= takes files on this machine, not a URI")
    if (path := Path(pattern).expanduser()).is_file():
        return [path]
    found = sorted(filter(Path.is_file, map(Path, glob.glob(str(path)))), key=_in_counting_order)  # noqa: PTH207
    if not found:
        raise InputError(f"trees={given}: no such file" + (f". Try {path / '*.txt'}" if path.is_dir() else ""))
    if len(found) > MOST_FILES:
        raise InputError(f"trees={given}: {len(found):,} files, over the limit of {MOST_FILES} for a row")
    return found


def read_imported(entries: Sequence[str], sentences: Sequence[str], taken: Collection[str]) -> dict[str, Imported]:
    """`taken` has the names of the other rows."""
    rows: dict[str, Imported] = {}
    for given in entries:
        name, equals, pattern = given.partition("=")
        if not equals or Path(given).is_file():
            name, pattern = "", given
        files = _files(given, pattern.strip())
        if not name and len(files) > 1:
            raise InputError(f"trees={given}: several files need a name, as in trees='NAME={given}'")
        try:
            name = check_name(name.strip() or files[0].stem)
        except ValueError as error:
            raise InputError(f"trees={given}: {error}, as in trees=NAME=FILE") from None
        if name.lower() in map(str.lower, [*taken, *rows]):
            raise InputError(f"trees={given}: another row is named {name!r}. Name this one, as in trees=NAME=FILE")
        origin = files[0].name + (f" and {len(files) - 1} more" if files[1:] else "")
        rows[name] = Imported(origin, [read_parse(path, sentences) for path in files])
    return rows
