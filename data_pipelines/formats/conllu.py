"""The words of a dependency treebank, in CoNLL-U or CoNLL-X."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from data_pipelines.errors import InputError, shorten

_COLUMNS = 10
_ID = re.compile(r"\d{1,6}([-.]\d+)?")
_NOT_WORDS = {"-": "multiword tokens, whose words are kept", ".": "empty nodes"}


def cells_of(line: str) -> list[str] | None:
    """Return the cells of a token's row, or None if the line is no such row."""
    cells = line.strip().split("\t") if "\t" in line else line.split()
    is_row = len(cells) == _COLUMNS and _ID.fullmatch(cells[0]) and (cells[6] == "_" or cells[6].isdecimal())
    return cells if is_row else None


def _sentences(lines: Sequence[str], source: object, dropped: Counter[str]) -> Iterator[tuple[int, list[str]]]:
    first = 0
    words: list[str] = []
    for number, line in enumerate([*lines, ""], start=1):
        if line.lstrip().startswith("#"):
            dropped["comments"] += 1
            continue
        cells = cells_of(line)
        if line.strip() and not cells:
            raise InputError(f"{source}, line {number}: not CoNLL-U's {_COLUMNS} columns: {shorten(line, 40)!r}")
        if words and (not cells or cells[0] == "1"):
            yield first, words
            words = []
        if not cells:
            continue
        if not cells[0].isdecimal():
            dropped[_NOT_WORDS["-" if "-" in cells[0] else "."]] += 1
        elif int(cells[0]) == len(words) + 1 and cells[1].strip():
            first = first if words else number
            words.append(cells[1])
        else:
            raise InputError(f"{source}, line {number}: expected word {len(words) + 1} of a sentence")


def read_conllu(lines: Sequence[str], source: object, dropped: Counter[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each sentence's line and its syntactic words, and count in `dropped` whatever else the file has."""
    for number, words in _sentences(lines, source, dropped):
        if set(words) == {"_"}:  # a publisher who may not hand out a text blanks its words
            dropped["sentences with blanked words"] += 1
        else:
            yield number, words
